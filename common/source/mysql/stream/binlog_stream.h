#pragma once

#include <deque>
#include <functional>

#include "common/source/change_stream.h"
#include "common/source/mysql/stream/change_router.h"
#include "common/source/mysql/stream/log_reader.h"
#include "common/source/mysql/stream/open_transactions.h"
#include "common/source/mysql/stream/session_pool.h"

namespace reckon::mysql {

// The binary log of one server, from its start until it stops or its log is reset. Positions are
// files and offsets, with or without GTIDs: the count of writes starts anew on any other server, so
// no state could be carried there anyway.
class BinlogStream final : public ChangeStream {
 public:
  struct Log {
    std::string history;
    // The offsets between which it can be read.
    uint64_t first = 0;
    uint64_t end = 0;
    // Hears that the log cannot be read on from this offset, however often that is tried.
    std::function<void(uint64_t offset)> on_unreadable;
  };

  // Takes over a connection to the server whose log that is. The pool must outlive it.
  BinlogStream(Connection connection, Log log, SessionPool& sessions, std::stop_token stop)
      : connection_(std::move(connection)),
        log_(std::move(log)),
        sessions_(sessions),
        stop_(std::move(stop)) {}

  std::string history() const override { return log_.history; }
  bool Retains(const LogPosition& position) const override {
    return position.offset() >= log_.first && position.offset() <= log_.end;
  }
  absl::Status Start(const LogPosition& from) override;
  void SetTables(Tables tables) override;
  absl::StatusOr<bool> Read(absl::Duration patience, bool is_awaited, ChangeSink& sink) override;
  LogPosition position() const override { return LogPosition::AtOffset(reader_->offset()); }
  absl::Status AwaitVisible(const std::stop_token& stop) override;

 private:
  void Pass(const Begin& begin, ChangeSink& sink);
  void Pass(const WriteLock& lock, ChangeSink& sink) { router_.Add(lock, sink); }
  void Pass(const Rows& rows, ChangeSink& sink) { router_.Add(rows, sink); }
  void Pass(const LoggedStatement& statement, ChangeSink& sink) { router_.Add(statement, sink); }
  void Pass(const End& end, ChangeSink& sink);
  absl::Status NoteFailure(absl::Status failure, uint64_t offset) const;

  // The reader takes it when it starts.
  std::optional<Connection> connection_;
  std::optional<LogReader> reader_;
  const Log log_;
  SessionPool& sessions_;
  const std::stop_token stop_;
  ChangeRouter router_;
  LoggedCommits commits_;
  // The XA transactions that have committed since the last AwaitVisible().
  std::deque<std::string> recent_xids_;
};

}  // namespace reckon::mysql
