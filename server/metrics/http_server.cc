#include "server/metrics/http_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>

#include <string_view>
#include <utility>

#include "common/base/file.h"

namespace reckon {
namespace {

// Each connection has a thread, so that a probe waits for no scrape and for no silent client.
constexpr unsigned kThreading =
    MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL;
constexpr unsigned kMaxConnections = 128;
constexpr unsigned kMaxSilentSeconds = 10;

using Place = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// A name that has addresses of both families stands for the IPv4 one. Null if it has none.
Place Resolve(const Address& address) {
  const std::string text = address.text();
  const std::string port = text.substr(text.rfind(':') + 1);
  const bool has_ipv6 = Descriptor(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
  const std::string host = address.host() == "::" && !has_ipv6 ? "0.0.0.0" : address.host();
  addrinfo* found = nullptr;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) == 0) return {found, freeaddrinfo};
  }
  return {nullptr, freeaddrinfo};
}

MHD_Result Respond(MHD_Connection* connection, unsigned status, std::string body = "") {
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
  MHD_add_response_header(response.get(), "Allow", "GET, HEAD");
  MHD_add_response_header(response.get(), "Connection", "close");
  return MHD_queue_response(connection, status, response.get());
}

MHD_Result Answer(void* served, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*upload*/, size_t* /*upload_bytes*/,
                  void** /*request_state*/) {
  const HttpPages& pages = *static_cast<const HttpPages*>(served);
  if (const std::string_view asked = method; asked != "GET" && asked != "HEAD")
    return Respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
  const auto page = pages.find(path);
  if (page == pages.end()) return Respond(connection, MHD_HTTP_NOT_FOUND);
  return Respond(connection, MHD_HTTP_OK, page->second());
}

}  // namespace

absl::StatusOr<std::shared_ptr<void>> ServeHttp(const Address& address, HttpPages pages) {
  const Place place = Resolve(address);
  if (place == nullptr) return Fail(Reason::kBadInput, "the host has no address");
  const auto served = std::make_shared<HttpPages>(std::move(pages));
  const unsigned families = place->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : MHD_NO_FLAG;
  MHD_Daemon* const server = MHD_start_daemon(
      kThreading | families, /*port=*/0, /*apc=*/nullptr, /*apc_cls=*/nullptr, Answer, served.get(),
      MHD_OPTION_SOCK_ADDR, place->ai_addr, MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
      MHD_OPTION_CONNECTION_TIMEOUT, kMaxSilentSeconds, MHD_OPTION_END);
  if (server == nullptr) return Fail(Reason::kBadInput, "it is in use, or not this host's");
  // The deleter keeps the pages until the last answer has been given.
  return std::shared_ptr<void>(server, [served](MHD_Daemon* each) { MHD_stop_daemon(each); });
}

}  // namespace reckon
