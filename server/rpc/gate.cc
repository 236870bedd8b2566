#include "server/rpc/gate.h"

#include <fnmatch.h>
#include <grpcpp/server_context.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/net/grpc.h"

namespace reckon {
namespace {

std::vector<std::string> CertificateNames(const grpc::AuthContext& caller) {
  std::vector<std::string> names;
  for (const char* property : {"x509_common_name", "peer_dns"}) {
    for (const grpc::string_ref& name : caller.FindPropertyValues(property))
      names.emplace_back(name.data(), name.size());
  }
  return names;
}

// No wildcard stands for a dot. fnmatch() can keep only slashes from them, so the two trade places.
bool Fits(std::string pattern, std::string name) {
  for (std::string* text : {&pattern, &name}) {
    for (char& c : *text) c = c == '.' ? '/' : c == '/' ? '.' : c;
  }
  return name.find('\0') == std::string::npos &&
         fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0;
}

bool AnyFits(std::span<const std::string> patterns, std::span<const std::string> names) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return std::ranges::any_of(names, [&](const std::string& name) { return Fits(pattern, name); });
  });
}

}  // namespace

std::string CallerOf(const grpc::ServerContext& context) {
  if (context.peer().starts_with("unix:")) return "unix";
  const std::vector<std::string> names = CertificateNames(*context.auth_context());
  return names.empty() ? "" : names.front();
}

Recall Cancelling(grpc::ServerContext* context) {
  return [context] { context->TryCancel(); };
}

Gate::Gate(const Node& node, size_t max_calls)
    : node_(node),
      max_calls_(max_calls),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

Gate::~Gate() {
  absl::MutexLock lock(&mutex_);
  closing_ = true;
}

grpc::Status Gate::Serve(grpc::ServerContext* context, const char* method, Access needed,
                         absl::FunctionRef<absl::Status(const std::stop_token&)> handle) {
  if (const absl::Status allowed = Authorize(*context, needed); !allowed.ok()) {
    spdlog::warn("denied method={} why={}", method, Quoted(MessageOf(allowed)));
    return ToGrpc(allowed);
  }
  const absl::StatusOr<std::stop_token> stop = Enter(context, needed);
  if (!stop.ok()) return ToGrpc(stop.status());
  const absl::Time start = SteadyNow();
  const absl::Status status = UnlessExhausted([&] { return handle(*stop); });
  node_.metrics().RecordCall(method, SteadyNow() - start);
  absl::MutexLock lock(&mutex_);
  active_.erase(context);
  return ToGrpc(status);
}

absl::Status Gate::Authorize(const grpc::ServerContext& context, Access needed) const {
  // Only the daemon's own user can open its socket.
  if (context.peer().starts_with("unix:")) return absl::OkStatus();
  const std::vector<std::string> names = CertificateNames(*context.auth_context());
  const AccessConfig& access = node_.config().access;
  const std::array<std::pair<const char*, const std::vector<std::string>*>, 5> roles = {
      {{"peer", &access.peer},
       {"reader", &access.reader},
       {"ingest", &access.ingest},
       {"admin", &access.admin},
       {"repair", &access.repair}}};
  const auto [role, patterns] = roles[static_cast<size_t>(needed)];
  const bool admin_may = needed == Access::kReader || needed == Access::kIngest;
  if (AnyFits(*patterns, names) || (admin_may && AnyFits(access.admin, names)) ||
      (needed == Access::kReader && AnyFits(access.repair, names)))
    return absl::OkStatus();
  return Fail(Reason::kAccessDenied,
              "the certificate of {} is not listed under `{}` in the daemon's [access]",
              Quoted(CallerOf(context)), role);
}

absl::StatusOr<std::stop_token> Gate::Enter(grpc::ServerContext* context, Access needed) {
  absl::MutexLock lock(&mutex_);
  if (active_.size() == max_calls_)
    return Fail(Reason::kBusy, "the daemon is already serving {} such calls", max_calls_);
  return active_.emplace(context, Call{needed}).first->second.stop.get_token();
}

void Gate::Watch(const std::stop_token& stop) {
  constexpr absl::Duration kInterval = absl::Milliseconds(50);
  while (Sleep(kInterval, stop)) {
    absl::MutexLock lock(&mutex_, absl::Condition(this, &Gate::IsBusyOrClosing));
    const Config* const config = &node_.config();
    for (auto& [context, call] : active_) {
      const bool is_checked = std::exchange(call.authorized_by, config) == config;
      if (!is_checked && !Authorize(*context, call.needed).ok()) context->TryCancel();
      if (context->IsCancelled()) call.stop.request_stop();
    }
  }
}

bool Gate::IsBusyOrClosing() const { return closing_ || !active_.empty(); }

}  // namespace reckon
