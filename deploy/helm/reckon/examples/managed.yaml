# Two databases that run elsewhere. Each Secret holds `password` and the server's `ca.crt`.
deployments:
  primary:
    url: postgresql://reckon@primary.example/shop?sslmode=verify-full&sslrootcert=/etc/reckon/database/ca.crt
    secret: primary-login
  replica:
    url: postgresql://reckon@replica.example/shop?sslmode=verify-full&sslrootcert=/etc/reckon/database/ca.crt
    secret: replica-login
    # To let `reckon repair` write here, also set `share_values` in the dataset.
    # repair:
    #   url: postgresql://mender@replica.example/shop?sslmode=verify-full&sslrootcert=/etc/reckon/database/ca.crt
    #   secret: replica-mender
source: primary
datasets:
  orders:
    table: orders
    max_rows_per_second: 1000000
