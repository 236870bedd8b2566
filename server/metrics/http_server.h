#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/net/address.h"

namespace reckon {

// Makes the text of each page, by its path. Several threads may make a page at once.
using HttpPages = std::map<std::string, std::function<std::string()>>;

// Answers GET and HEAD for the pages until the result is dropped. The host [::] stands for every
// address, of whichever families the machine has. The server that comes with prometheus-cpp would
// do, but Debian builds it without IPv6.
absl::StatusOr<std::shared_ptr<void>> ServeHttp(const Address& address, HttpPages pages);

}  // namespace reckon
