#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <type_traits>

#include "common/source/sqlite/connection.h"

namespace reckon::sqlite {

// Gives each read of a file a connection, within a transaction of its own.
//
// SQLite parses the whole schema for each connection, so a file of many tables has one reused. That
// lasts only a second, and only while the file is untouched: an open connection keeps the
// application from folding its WAL into the file, and would not notice a file copied over this one.
// Not thread-safe.
class Readers {
 public:
  explicit Readers(std::string path) : path_(std::move(path)) {}

  // `read` returns a status or a StatusOr, and leaves no statement behind.
  template <typename Read>
  std::invoke_result_t<Read, Connection&> Run(const std::stop_token& stop, Read read) {
    ASSIGN_OR_RETURN(std::unique_ptr<Connection> connection, Begin(stop));
    std::invoke_result_t<Read, Connection&> result = read(*connection);
    if (result.ok()) KeepIfWorthwhile(std::move(connection));
    return result;
  }

 private:
  absl::StatusOr<std::unique_ptr<Connection>> Begin(const std::stop_token& stop);
  void KeepIfWorthwhile(std::unique_ptr<Connection> connection);
  std::unique_ptr<Connection> TakeKept();

  const std::string path_;
  // For the latest connection: the file as it was before that was opened, and when it must close.
  std::string mark_;
  absl::Time expiry_;
  absl::Mutex mutex_;
  std::unique_ptr<Connection> kept_ ABSL_GUARDED_BY(mutex_);
  // Closes the kept connection at the expiry. It is last, so that it ends first.
  std::jthread closer_;
};

}  // namespace reckon::sqlite
