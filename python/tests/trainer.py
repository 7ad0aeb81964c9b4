"""Stands in for a training script: trainer.py HOW SOURCE FOLDER. It saves the ids that each rank saw."""

import itertools
import json
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import dsfs

how, source, folder = sys.argv[1:]
stream = dsfs.torch.Stream(source, "@join/train.jsonl", seed=1)
loader = DataLoader(stream, batch_size=10, num_workers=2)
result = {}
if how == "accelerate":
    import accelerate

    for dispatch in (False, True):
        accelerator = accelerate.Accelerator(cpu=True)
        prepared = accelerate.data_loader.prepare_data_loader(
            loader, accelerator.device, put_on_device=True, dispatch_batches=dispatch
        )
        if dispatch and not accelerator.is_main_process:
            break  # it would wait for the main process, which fails
        try:
            next(iter(prepared))
        except RuntimeError as error:
            result[f"dispatch={dispatch}"] = str(error)
    result["ids"] = [int(n) for batch in loader for n in batch["id"]]
else:
    torch.distributed.init_process_group("gloo")
    result["ids"] = [int(n) for batch in itertools.islice(loader, 7) for n in batch["id"]]
    result["state"] = stream.state_dict(loader, 7)
Path(folder, os.environ["RANK"] + ".json").write_text(json.dumps(result))
torch.distributed.destroy_process_group()
