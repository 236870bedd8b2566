#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "common/base/file.h"
#include "common/net/address.h"

namespace reckon {

// Answers GET and HEAD for a few pages of plain text, one request to a connection, until it is
// destroyed. The server that comes with prometheus-cpp would do, but Debian builds it without IPv6.
class HttpServer {
 public:
  // By path. Several threads may make a page at once.
  using Pages = std::map<std::string, std::function<std::string()>>;

  // The host [::] stands for every address, of whichever families the machine has.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Listen(const Address& address, Pages pages);

  HttpServer(Descriptor listener, Pages pages);
  ~HttpServer();

 private:
  void Work(const std::stop_token& stop) const;
  std::string Answer(const std::string& request) const;

  const Descriptor listener_;
  const Pages pages_;
  std::vector<std::jthread> workers_;
};

}  // namespace reckon
