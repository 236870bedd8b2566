#include "common/source/mysql/stream/binlog_stream.h"

#include "common/source/mysql/stream/capture.h"

namespace reckon::mysql {
namespace {

// An XA transaction whose commit was logged so many commits ago is long visible.
constexpr size_t kMaxAwaitedXids = 100'000;

}  // namespace

absl::Status BinlogStream::Start(const LogPosition& from) {
  const uint64_t offset = from.empty() ? log_.end : from.offset();
  absl::StatusOr<LogReader> reader =
      LogReader::Start(*std::exchange(connection_, std::nullopt), {.offset = offset}, stop_);
  if (!reader.ok()) return NoteFailure(reader.status(), offset);
  reader_.emplace(*std::move(reader));
  return absl::OkStatus();
}

void BinlogStream::SetTables(Tables tables) {
  ChangeRouter::Tables watched;
  for (const auto& table : tables)
    watched.push_back(static_cast<const BinlogCapture&>(*table).watched());
  router_.SetTables(std::move(watched));
}

absl::StatusOr<bool> BinlogStream::Read(absl::Duration /*patience*/, bool /*is_awaited*/,
                                        ChangeSink& sink) {
  const absl::StatusOr<std::optional<LogEntry>> entry = reader_->Next(stop_);
  if (!entry.ok()) return NoteFailure(entry.status(), reader_->offset());
  if (*entry) std::visit([&](const auto& each) { Pass(each, sink); }, **entry);
  return !reader_->is_idle();
}

void BinlogStream::Pass(const Begin& begin, ChangeSink& sink) {
  // The server gives no position inside a transaction, so any that is past its start includes it.
  commits_.offset = begin.offset + 1;
  sink.Begin({.position = LogPosition::AtOffset(commits_.offset),
              .commit_time = begin.commit_time,
              .is_local = reader_->IsLocal(begin)});
}

void BinlogStream::Pass(const End& end, ChangeSink& sink) {
  if (!end.xid.empty() && end.outcome == End::Outcome::kCommitted) {
    recent_xids_.push_back(end.xid);
    if (recent_xids_.size() > kMaxAwaitedXids) recent_xids_.pop_front();
  }
  router_.Add(end, sink);
  sink.Commit();
}

absl::Status BinlogStream::AwaitVisible(const std::stop_token& stop) {
  commits_.xids = {recent_xids_.begin(), recent_xids_.end()};
  RETURN_IF_ERROR(sessions_.Run(stop, [&](Session& session) {
    if (!log_.history.starts_with(session.server))
      return Fail(Reason::kDatabaseUnavailable, "MySQL: another server answers at this address");
    return AwaitCommits(session.connection, commits_, absl::InfiniteFuture(), stop).status();
  }));
  commits_.visible_offset = commits_.offset;
  recent_xids_.clear();
  return absl::OkStatus();
}

absl::Status BinlogStream::NoteFailure(absl::Status failure, uint64_t offset) const {
  const Reason reason = ReasonOf(failure);
  if (reason == Reason::kBoundaryGone || reason == Reason::kProtocolError)
    log_.on_unreadable(offset);
  return failure;
}

}  // namespace reckon::mysql
