# docs/deploy.md explains these, and examples/ holds working sets.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# PostgreSQL, with Reckon as a sidecar in every Pod. Each entry is one of:
#   NAME: {replicas: 3}   a primary and its standbys: the nodes NAME-0, NAME-1 and NAME-2
#   NAME: {shards: 3}     three primaries that together are the copy NAME
# One with `replicas` also takes `repair`, as below.
statefulSets: {}

# A daemon of its own for each database that runs elsewhere.
#   NAME:
#     url: postgresql://reckon@host/shop?sslmode=verify-full&sslrootcert=/etc/reckon/database/ca.crt
#     secret: SECRET      optional; mounted at /etc/reckon/database, with the key `password`
#     shardOf: COPY       optional; the entries that name one copy are its shards
#     repair:             optional; without it, the daemon never writes to this database
#       url: postgresql://mender@host/shop     the same database, as a user who may write
#       secret: SECRET    optional; mounted at /etc/reckon/repair, with the key `password`
deployments: {}

# Daemons outside this release, as in [peers].
peers: {}

# The authority: the name of a node or of a sharded copy, or `auto` for the one not in recovery.
source: auto

# As in reckon.toml, less the URLs and password files. For example, orders: {table: orders}.
datasets: {}

# Further top-level settings of reckon.toml. For example, jobs: {keep_undo_logs: 2160h}.
config: {}

# Each daemon reloads its config when an upgrade changes it. Otherwise it waits for SIGHUP, and a
# Deployment is restarted.
autoReload: true

# Certificate names for each role. The chart's own certificates bear these two.
access:
  peer: [reckon-node]
  admin: [reckon-admin]
  reader: []
  ingest: []
  # Not part of `admin`. A call by `kubectl exec` needs no role.
  repair: []

# Existing Secrets. The chart generates each one that is left empty, and keeps it on upgrade.
secrets:
  # ca.crt, tls.crt and tls.key, for the daemons and for the CronJob. Name both or neither.
  nodeTls: ""
  adminTls: ""
  # seed
  seed: ""
  # postgres, replicator and reckon: the passwords of those roles in the StatefulSets.
  postgres: ""
# Further DNS names for the generated node certificate. `localhost` serves a port-forward.
extraDnsNames: [localhost]
clusterDomain: cluster.local

# One CronJob for each dataset.
reconcile:
  enabled: true
  schedule: "17 * * * *"
  deadlineSeconds: 21600
  # Further options of `reckon reconcile`, such as --definitions.
  args: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}

# For each daemon. The limit leaves room beyond the 512MB that sorting takes by default.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 2Gi}
state:
  size: 10Gi
  storageClass: ""

postgres:
  image: postgres:17
  database: app
  settings:
    wal_level: logical
    # Bounds what a slot can hold back, which also lets Reckon's slot outlast a restart.
    max_slot_wal_keep_size: 4GB
    wal_keep_size: 1GB
  size: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "9464"
nodeSelector: {}
tolerations: []
affinity: {}
