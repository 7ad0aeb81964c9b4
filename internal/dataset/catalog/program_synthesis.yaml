version: 1
description: DreamCoder's text and list tasks (train needs --allow-commands and dreamcoder)
base: hf://datasets/Fraser/dream-coder/
files:
  list/test.jsonl: &list_test
    csv: _t.list.csv
  text/test.jsonl: &text_test
    csv: _t.text.csv
  all/test.jsonl:
    concat: [*list_test, *text_test]

  list/train.jsonl:
    mix:
      - &list_rows
        command:
          - python3
          - -c
          - &generate |
            import importlib, json, os, random, sys

            # Whatever the package prints must not end up among the rows.
            rows = os.fdopen(os.dup(1), "w")
            os.dup2(2, 1)

            module, function = sys.argv[1:]
            del sys.argv[1:]
            random.seed(0)
            make_tasks = getattr(importlib.import_module(module), function)
            with rows:
                for task in make_tasks():
                    for given, wanted in task.examples:
                        row = {"description": task.name, "input": str(given),
                               "output": str(wanted), "types": str(task.request)}
                        print(json.dumps(row), file=rows)
          - dreamcoder.domains.list.main
          - main
    rows: 3782
  text/train.jsonl:
    mix:
      - &text_rows
        command: [python3, -c, *generate, dreamcoder.domains.text.makeTextTasks, makeTasks]
    rows: 3782
  all/train.jsonl:
    mix: [*text_rows, *list_rows]
    rows: 3782
