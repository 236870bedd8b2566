#include "server/metrics/http_server.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <sstream>

#include "common/base/clock.h"
#include "common/base/signals.h"

namespace reckon {
namespace {

// A probe is still answered while a few scrapes, or clients that say nothing, are under way.
constexpr int kWorkers = 4;
constexpr size_t kMaxRequestBytes = 16 << 10;
constexpr absl::Duration kRequestTime = absl::Seconds(3);
constexpr absl::Duration kResponseTime = absl::Seconds(30);
// How soon a worker that waits for its client sees that the server is closing.
constexpr int kPollMillis = 100;

using Place = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// A name that has addresses of both families stands for the IPv4 one. Null if it has none.
Place Resolve(const std::string& host, const std::string& port) {
  addrinfo* found = nullptr;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) == 0) return {found, freeaddrinfo};
  }
  return {nullptr, freeaddrinfo};
}

// Returns no descriptor if the machine has no such address, or the port is taken.
Descriptor ListenOn(const Place& place) {
  if (place == nullptr) return Descriptor();
  const int family = place->ai_family;
  Descriptor listener(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const int off = 0;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (family == AF_INET6) setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  const bool listens = bind(listener.get(), place->ai_addr, place->ai_addrlen) == 0 &&
                       listen(listener.get(), SOMAXCONN) == 0;
  return listens ? std::move(listener) : Descriptor();
}

bool AwaitReady(const Descriptor& client, int16_t event, absl::Time deadline,
                const std::stop_token& stop) {
  pollfd wanted{.fd = client.get(), .events = event};
  while (!stop.stop_requested() && SteadyNow() < deadline) {
    if (poll(&wanted, 1, kPollMillis) > 0) return true;
  }
  return false;
}

// Returns the request up to the end of its headers, or nothing if the client does not get so far.
std::string Receive(const Descriptor& client, const std::stop_token& stop) {
  const absl::Time deadline = SteadyNow() + kRequestTime;
  std::string request;
  std::array<char, 4096> buffer{};
  while (request.size() < kMaxRequestBytes && AwaitReady(client, POLLIN, deadline, stop)) {
    const ssize_t size = recv(client.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) break;
    request.append(buffer.data(), static_cast<size_t>(size));
    if (request.find("\n\r\n") != std::string::npos || request.find("\n\n") != std::string::npos)
      return request;
  }
  return "";
}

void Send(const Descriptor& client, std::string_view bytes, const std::stop_token& stop) {
  const absl::Time deadline = SteadyNow() + kResponseTime;
  while (!bytes.empty() && AwaitReady(client, POLLOUT, deadline, stop)) {
    const ssize_t size = send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN) return;
    if (size > 0) bytes.remove_prefix(static_cast<size_t>(size));
  }
}

std::string Head(std::string_view status, size_t body_bytes) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
      status, body_bytes);
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Listen(const Address& address,
                                                               Pages pages) {
  const std::string text = address.text();
  const std::string port = text.substr(text.rfind(':') + 1);
  const bool has_ipv6 = Descriptor(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
  const std::string host = address.host() == "::" && !has_ipv6 ? "0.0.0.0" : address.host();
  Descriptor listener = ListenOn(Resolve(host, port));
  if (!listener.valid()) return Fail(Reason::kBadInput, "it is in use, or not this host's");
  return std::make_unique<HttpServer>(std::move(listener), std::move(pages));
}

HttpServer::HttpServer(Descriptor listener, Pages pages)
    : listener_(std::move(listener)), pages_(std::move(pages)) {
  for (int i = 0; i < kWorkers; ++i)
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

HttpServer::~HttpServer() {
  for (std::jthread& worker : workers_) worker.request_stop();
  // This ends each wait in accept().
  shutdown(listener_.get(), SHUT_RDWR);
}

void HttpServer::Work(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    const Descriptor client(
        accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client.valid()) {
      // The process may be out of descriptors for a while.
      Sleep(absl::Milliseconds(kPollMillis), stop);
    } else if (const std::string request = Receive(client, stop); !request.empty()) {
      Send(client, Answer(request), stop);
    }
  }
}

std::string HttpServer::Answer(const std::string& request) const {
  std::string method;
  std::string target;
  std::istringstream(request) >> method >> target;
  if (method != "GET" && method != "HEAD") return Head("405 Method Not Allowed", 0);
  const auto page = pages_.find(target.substr(0, target.find('?')));
  if (page == pages_.end()) return Head("404 Not Found", 0);
  const std::string body = page->second();
  return Head("200 OK", body.size()) + (method == "GET" ? body : "");
}

}  // namespace reckon
