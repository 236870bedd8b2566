#include "client/rpc/endpoint.h"

namespace reckon {

absl::StatusOr<Connection> Connect(const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(const Address address, Address::Parse(endpoint.address, {}));
  const TlsFiles in_folder =
      endpoint.tls_folder.empty() ? TlsFiles() : TlsFiles::In(endpoint.tls_folder);
  TlsFiles tls = endpoint.tls;
  for (const auto file : {&TlsFiles::ca, &TlsFiles::cert, &TlsFiles::key}) {
    if ((tls.*file).empty()) tls.*file = in_folder.*file;
    if ((tls.*file).empty() && !address.is_unix()) {
      return Fail(Reason::kBadInput,
                  "{} is a TCP address, which needs a client certificate: give --tls-dir, or "
                  "--tls-ca, --tls-cert and --tls-key",
                  address.text());
    }
  }
  RouteGrpcLog(nullptr);
  ASSIGN_OR_RETURN(auto channel, Dial(address, tls));
  return Connection{address, std::move(channel)};
}

}  // namespace reckon
