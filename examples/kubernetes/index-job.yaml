# Indexes a dataset as an Indexed Job. Set the image, the index store and the
# source, and give the pod credentials for them. Indexing needs no FUSE.
apiVersion: batch/v1
kind: Job
metadata:
  name: dsfs-index
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 16
  template:
    spec:
      restartPolicy: OnFailure # a restarted container resumes from the cache
      containers:
        - name: index
          image: YOUR_IMAGE # holds the dsfs binary and CA certificates
          command: [dsfs, index, --part, auto, $(SOURCE)]
          env:
            - {name: SOURCE, value: "s3://my-bucket/shards/"}
            - {name: DSFS_INDEX_STORE, value: "s3://my-bucket/indexes"}
            - {name: JOB_COMPLETIONS, value: "16"} # the same as completions
            - {name: DSFS_CACHE_DIR, value: /cache/dsfs}
            - {name: DSFS_CACHE_SIZE, value: "0"}
          resources:
            requests: {cpu: "4", memory: 1Gi}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
