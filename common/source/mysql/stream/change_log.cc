#include "common/source/mysql/stream/change_log.h"

#include <absl/synchronization/mutex.h>

#include "common/base/clock.h"
#include "common/source/mysql/stream/binlog_stream.h"
#include "common/source/mysql/stream/capture.h"
#include "common/source/mysql/stream/server_facts.h"

namespace reckon::mysql {
namespace {

// After a failover, old connections may still reach the old server while new ones reach another. So
// this often, a new one is tried.
constexpr absl::Duration kNewConnectionPeriod = absl::Seconds(2);

class BinaryLog final : public ChangeLog {
 public:
  explicit BinaryLog(absl::StatusOr<Url> url)
      : url_status_(url.status()), sessions_(std::move(url).value_or(Url())) {}

  bool Includes(const LogPosition& later, const LogPosition& earlier) const override {
    return later.offset() >= earlier.offset();
  }

  std::string Format(const LogPosition& position) const override {
    absl::MutexLock lock(&mutex_);
    return position.empty() ? "" : FormatLogOffset(file_prefix_, position.offset());
  }

  // It takes each file that has ended for full.
  uint64_t BytesBetween(const LogPosition& from, const LogPosition& to) const override {
    if (Includes(from, to)) return 0;
    absl::MutexLock lock(&mutex_);
    const uint64_t files = FileNumberOf(to.offset()) - FileNumberOf(from.offset());
    const uint64_t start = PlaceOf(from.offset());
    return std::max(files * file_bytes_, files > 0 ? start : 0) + PlaceOf(to.offset()) - start;
  }

  absl::StatusOr<Connected> Connect(const std::function<void(std::string)>& /*on_wait*/,
                                    const std::stop_token& stop) override {
    // They may reach another server, or lack a privilege that has been granted since.
    sessions_.CloseIdle();
    ASSIGN_OR_RETURN(Session session, OpenSession(stop));
    ASSIGN_OR_RETURN(ServerFacts facts, ReadServerFacts(session));
    if (!facts.obstacles.empty()) return facts.obstacles.front();
    ASSIGN_OR_RETURN(const auto files, session.connection.Query("SHOW BINARY LOGS"));
    ASSIGN_OR_RETURN(const auto limit, session.connection.Query("SELECT @@max_binlog_size"));
    ASSIGN_OR_RETURN(const LogStatus status, ReadLogStatus(session.connection));
    BinlogStream::Log log{.history = facts.history,
                          .first = files.empty() ? status.end : LogOffset(files[0][0], 0),
                          .end = status.end,
                          .on_unreadable = [this](uint64_t offset) { NoteUnreadable(offset); }};
    absl::MutexLock lock(&mutex_);
    if (std::exchange(history_, facts.history) != facts.history) first_readable_ = 0;
    log.first = std::max(log.first, first_readable_);
    file_prefix_ = status.file_prefix;
    file_bytes_ = ParseWhole<uint64_t>(limit.at(0).at(0)).value_or(0);
    return std::make_unique<BinlogStream>(std::move(session.connection), std::move(log), sessions_,
                                          stop);
  }

  absl::StatusOr<std::shared_ptr<const TableCapture>> Capture(
      const TableName& table, const Layout& layout, bool may_prepare,
      const std::stop_token& stop) override {
    RETURN_IF_ERROR(url_status_);
    return BinlogCapture::Make(sessions_, listings_, table, layout, /*for_scan=*/may_prepare, stop);
  }

  absl::StatusOr<std::vector<absl::StatusOr<TableFacts>>> InspectAll(
      Captures captures, const std::stop_token& stop) override {
    return sessions_.Ask(stop, [&](Session& session) {
      return BinlogCapture::InspectAll(session, listings_, captures);
    });
  }

  absl::StatusOr<std::vector<WriteCount>> CountAllWrites(Captures captures,
                                                         const std::stop_token& stop) override {
    return sessions_.Ask(
        stop, [&](Session& session) { return BinlogCapture::CountAllWrites(session, captures); });
  }

  absl::StatusOr<LogPosition> ReadPosition(const std::stop_token& stop) override {
    RETURN_IF_ERROR(url_status_);
    return sessions_.Ask(stop, [](Session& session) { return ReadLogEnd(session.connection); });
  }

  absl::StatusOr<bool> AwaitVisible(const LogPosition& position, absl::Duration patience,
                                    const std::stop_token& stop) override {
    const absl::Time deadline = SteadyNow() + patience;
    return sessions_.Ask(stop, [&](Session& session) {
      return AwaitCommits(session.connection, {.offset = position.offset()}, deadline, stop);
    });
  }

  absl::StatusOr<bool> MayGoOn(const std::stop_token& stop) override {
    {
      absl::MutexLock lock(&mutex_);
      if (SteadyNow() < next_connection_) return true;
      next_connection_ = SteadyNow() + kNewConnectionPeriod;
    }
    ASSIGN_OR_RETURN(Session session, OpenSession(stop));
    ASSIGN_OR_RETURN(const std::string history, ReadHistory(session));
    absl::MutexLock lock(&mutex_);
    return history == history_;
  }

  absl::StatusOr<ServerFindings> Check(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(Session session, OpenSession(stop));
    ASSIGN_OR_RETURN(const ServerFacts facts, ReadServerFacts(session));
    return ServerFindings{.obstacles = facts.obstacles, .has_stream = facts.obstacles.empty()};
  }

 private:
  absl::StatusOr<Session> OpenSession(const std::stop_token& stop) const {
    RETURN_IF_ERROR(url_status_);
    return Session::Open(sessions_.url(), stop);
  }

  void NoteUnreadable(uint64_t offset) {
    absl::MutexLock lock(&mutex_);
    first_readable_ = offset + 1;
  }

  const absl::Status url_status_;
  SessionPool sessions_;
  InnodbListings listings_;
  mutable absl::Mutex mutex_;
  // These are of the latest stream.
  std::string history_ ABSL_GUARDED_BY(mutex_);
  std::string file_prefix_ ABSL_GUARDED_BY(mutex_);
  uint64_t file_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // State from before a damaged part of the log is built again, since no stream gets past that.
  uint64_t first_readable_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time next_connection_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace

std::unique_ptr<ChangeLog> OpenChangeLog(const std::string& url,
                                         const FollowerSettings& /*settings*/) {
  return std::make_unique<BinaryLog>(Url::Parse(url));
}

}  // namespace reckon::mysql
