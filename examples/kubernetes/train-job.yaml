# Gives each pod an equal, shuffled share of a corpus that index-job.yaml has
# indexed. Set the image, the index store, the source and your trainer, which
# here reads standard input. dsfs cat needs no FUSE and no privilege.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: YOUR_IMAGE # holds the dsfs binary, CA certificates and bash
          command:
            - bash
            - -c
            - |
              set -o pipefail # a shard that cannot be read fails the pod
              share=${JOB_COMPLETION_INDEX}of${JOB_COMPLETIONS}
              dsfs cat "$SOURCE" "@join,seed=$EPOCH/@shuffle=$EPOCH/@part=$share,even/train.jsonl" | your-trainer
          env:
            - {name: SOURCE, value: "s3://my-bucket/shards/"}
            - {name: DSFS_INDEX_STORE, value: "s3://my-bucket/indexes"}
            - {name: EPOCH, value: "0"}
            - {name: JOB_COMPLETIONS, value: "4"} # the same as completions
            - {name: DSFS_CACHE_DIR, value: /cache/dsfs}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
