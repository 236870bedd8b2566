#pragma once

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/net/address.h"
#include "common/net/grpc.h"

namespace reckon {

// The daemon to call, as the user gave it.
struct Endpoint {
  std::string address = "unix:/run/reckon/reckon.sock";
  // Holds ca.crt, tls.crt and tls.key. Any of `tls` that is set takes that file's place.
  std::string tls_folder;
  TlsFiles tls;
};

struct Connection {
  Address address;
  std::shared_ptr<grpc::Channel> channel;
};

absl::StatusOr<Connection> Connect(const Endpoint& endpoint);

}  // namespace reckon
