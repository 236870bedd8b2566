#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <stop_token>
#include <thread>

#include "server/node/node.h"

namespace grpc {
class ServerContext;
class Status;
}  // namespace grpc

namespace reckon {

enum class Access { kPeer, kReader, kIngest, kAdmin, kRepair };

// The first name in the caller's certificate, or "unix" on a socket.
std::string CallerOf(const grpc::ServerContext& context);

// What every call of one service passes through. It checks the caller's role, bounds the number of
// calls, times them, and tells each when its caller has gone, which gRPC's blocking interface
// reveals only to those who ask. It cancels a call whose caller loses the role in a reload. The
// node must outlive it. Thread-safe.
class Gate {
 public:
  Gate(const Node& node, size_t max_calls);
  ~Gate();

  // Runs `handle`, with a token that fires once the call is cancelled.
  grpc::Status Serve(grpc::ServerContext* context, const char* method, Access needed,
                     absl::FunctionRef<absl::Status(const std::stop_token&)> handle);

  absl::Status Authorize(const grpc::ServerContext& context, Access needed) const;

 private:
  struct Call {
    Access needed;
    // The config under which the caller last had that role.
    const Config* authorized_by = nullptr;
    std::stop_source stop;
  };

  absl::StatusOr<std::stop_token> Enter(grpc::ServerContext* context, Access needed);
  void Watch(const std::stop_token& stop);
  bool IsBusyOrClosing() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Node& node_;
  const size_t max_calls_;
  absl::Mutex mutex_;
  std::map<grpc::ServerContext*, Call> active_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread watcher_;
};

// Cancels the call when a reload wants its dataset back. The call must outlive the loan.
Recall Cancelling(grpc::ServerContext* context);

}  // namespace reckon
