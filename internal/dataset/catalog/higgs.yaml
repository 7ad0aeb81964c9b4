version: 1
description: HIGGS, 11,000,000 simulated collisions; CSV with a label and 28 numbers, no header and no text
base: https://archive.ics.uci.edu/ml/machine-learning-databases/00280/
files:
  HIGGS.csv: HIGGS.csv.gz

  # The record views need names for the columns.
  named/HIGGS.jsonl:
    unlisted: true
    csv: HIGGS.csv.gz
    columns: [label, lepton_pt, lepton_eta, lepton_phi, missing_energy_magnitude, missing_energy_phi,
      jet_1_pt, jet_1_eta, jet_1_phi, jet_1_b_tag, jet_2_pt, jet_2_eta, jet_2_phi, jet_2_b_tag,
      jet_3_pt, jet_3_eta, jet_3_phi, jet_3_b_tag, jet_4_pt, jet_4_eta, jet_4_phi, jet_4_b_tag,
      m_jj, m_jjj, m_lv, m_jlv, m_bb, m_wbb, m_wwbb]
