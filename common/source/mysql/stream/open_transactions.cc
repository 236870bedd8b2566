#include "common/source/mysql/stream/open_transactions.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/units.h"
#include "common/source/mysql/log_offset.h"
#include "common/source/mysql/stream/statement_text.h"

namespace reckon::mysql {
namespace {

using Names = std::set<std::string>;

// Stands for writers that cannot be told apart, and so lasts until there is none.
constexpr const char* kSomeWriter = "some";

// A writer holds its lock on the table until it has ended, also while it is prepared.
constexpr std::string_view kTableWritersQuery = R"(
  SELECT 1 FROM performance_schema.metadata_locks
  WHERE object_type = 'TABLE' AND object_schema = {} AND object_name = {}
    AND lock_status = 'GRANTED'
    AND lock_type NOT IN ('SHARED', 'SHARED_HIGH_PRIO', 'SHARED_READ', 'SHARED_READ_ONLY') LIMIT 1)";

// A transaction holds this lock from before it is logged until it is visible.
constexpr const char* kCommittersQuery = R"(
  SELECT CONCAT_WS(' ', owner_thread_id, owner_event_id, object_instance_begin)
  FROM performance_schema.metadata_locks
  WHERE object_type = 'COMMIT' AND lock_type = 'INTENTION_EXCLUSIVE' AND lock_status = 'GRANTED')";

void KeepOnly(const Names& wanted, Names& names) {
  std::erase_if(names, [&](const std::string& name) { return !wanted.contains(name); });
}

// Asks often at first, since a commit usually takes a millisecond or two.
absl::StatusOr<bool> PollUntil(absl::Time deadline, const std::stop_token& stop,
                               absl::FunctionRef<absl::StatusOr<bool>()> is_done) {
  constexpr absl::Duration kLongestPause = absl::Milliseconds(100);
  for (absl::Duration pause = absl::Milliseconds(1);; pause = std::min(2 * pause, kLongestPause)) {
    ASSIGN_OR_RETURN(const bool done, is_done());
    if (done || SteadyNow() >= deadline) return done;
    if (!Sleep(pause, stop)) return Cancelled();
  }
}

absl::StatusOr<Names> ListCommitters(Connection& connection) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(kCommittersQuery));
  Names names;
  for (const Connection::TextRow& row : rows) names.insert(row[0]);
  return names;
}

absl::StatusOr<bool> AwaitCommitters(Connection& connection, absl::Time deadline,
                                     const std::stop_token& stop) {
  std::optional<Names> awaited;
  return PollUntil(deadline, stop, [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const Names now, ListCommitters(connection));
    if (!awaited) awaited = now;
    KeepOnly(now, *awaited);
    return awaited->empty();
  });
}

// information_schema.innodb_trx would be simpler to read, but it shows an old copy for as long as
// anybody keeps reading it.
absl::StatusOr<std::optional<InnodbWriters>> ReadInnodbWriters(Connection& connection) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query("SHOW ENGINE INNODB STATUS"));
  return ParseInnodbStatus(rows.at(0).at(2));
}

absl::StatusOr<Names> ListPreparedXids(Connection& connection) {
  enum Field { kFormat, kGlobalBytes, kBranchBytes, kData };
  ASSIGN_OR_RETURN(const auto rows, connection.Query("XA RECOVER"));
  Names xids;
  for (const Connection::TextRow& row : rows) {
    ByteReader data(row[kData]);
    const std::string_view global_id = data.Raw(ParseWhole<size_t>(row[kGlobalBytes]).value_or(0));
    xids.insert(FormatXid(global_id, data.rest(), ParseWhole<uint32_t>(row[kFormat]).value_or(0)));
  }
  return xids;
}

// A transaction that is being committed is prepared. So is an XA transaction that awaits its user's
// decision, which may take for ever, so as many as there are of those may stay.
absl::StatusOr<bool> AwaitPrepared(Connection& connection, const Names& committed_xids,
                                   absl::Time deadline, const std::stop_token& stop) {
  std::optional<Names> awaited;
  return PollUntil(deadline, stop, [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const std::optional<InnodbWriters> now, ReadInnodbWriters(connection));
    if (!now) return false;
    if (!awaited) awaited = now->prepared;
    KeepOnly(now->prepared, *awaited);
    if (awaited->empty()) return true;
    ASSIGN_OR_RETURN(const Names undecided, ListPreparedXids(connection));
    const auto is_committed = [&](const std::string& xid) { return committed_xids.contains(xid); };
    return awaited->size() <= undecided.size() && std::ranges::none_of(undecided, is_committed);
  });
}

// MariaDB says up to which offset a new snapshot shows the log's transactions.
absl::StatusOr<uint64_t> ReadSnapshotOffset(Connection& connection) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(R"(SHOW STATUS LIKE 'Binlog\_snapshot\_%')"));
  if (rows.size() != 2) return Fail(Reason::kNotFound, "the server keeps no binary log");
  ASSIGN_OR_RETURN(const uint64_t place, ParseCount(rows[1][1]));
  return LogOffset(rows[0][1], place);
}

}  // namespace

std::optional<InnodbWriters> ParseInnodbStatus(std::string_view status) {
  if (status.find("\n... truncated...\n") != std::string_view::npos) return std::nullopt;
  InnodbWriters writers;
  // Such as "---TRANSACTION 115, ACTIVE (PREPARED) 3 sec". A reader has an address for its id,
  // which MariaDB before 10.6 prints as a number, also for a session that is idle.
  constexpr std::string_view kLead = "\n---TRANSACTION ";
  for (size_t at = 0; (at = status.find(kLead, at)) != std::string_view::npos;) {
    const std::string_view rest = status.substr(at += kLead.size());
    const std::string id(rest.substr(0, rest.find_first_not_of("0123456789")));
    const std::string_view state = rest.substr(id.size());
    if (id.empty() || state.starts_with(", not started")) continue;
    writers.open.insert(id);
    if (state.starts_with(", ACTIVE (PREPARED)")) writers.prepared.insert(id);
  }
  return writers;
}

absl::StatusOr<std::optional<Names>> ListOpenWriters(Connection& connection,
                                                     std::span<const QualifiedName> tables) {
  if (connection.is_mariadb()) {
    ASSIGN_OR_RETURN(const std::optional<InnodbWriters> writers, ReadInnodbWriters(connection));
    return writers ? std::optional(writers->open) : std::nullopt;
  }
  // An XA transaction's lock passes from session to session, so the owner is no name for it.
  for (const QualifiedName& table : tables) {
    ASSIGN_OR_RETURN(const auto locks,
                     connection.Query(fmt::format(kTableWritersQuery, Literal(table.database),
                                                  Literal(table.name))));
    if (!locks.empty()) return Names{kSomeWriter};
  }
  return Names();
}

absl::StatusOr<bool> AwaitCommits(Connection& connection, const LoggedCommits& commits,
                                  absl::Time deadline, const std::stop_token& stop) {
  if (!connection.is_mariadb()) return AwaitCommitters(connection, deadline, stop);
  uint64_t snapshot = 0;
  ASSIGN_OR_RETURN(const bool reached, PollUntil(deadline, stop, [&]() -> absl::StatusOr<bool> {
                     ASSIGN_OR_RETURN(snapshot, ReadSnapshotOffset(connection));
                     return snapshot >= commits.offset;
                   }));
  // That offset runs ahead of an XA COMMIT, and of the commit that fills a file of the log.
  const bool has_rotated = FileNumberOf(snapshot) != FileNumberOf(commits.visible_offset);
  if (!reached || (!has_rotated && commits.xids.empty())) return reached;
  return AwaitPrepared(connection, commits.xids, deadline, stop);
}

}  // namespace reckon::mysql
