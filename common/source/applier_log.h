// What an engine can tell about replication that has stopped. The replica says where its applier
// stands, and the source lists the changes that wait from there on, which are its backlog.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/source/database.h"

namespace reckon {

// A backlog is read for at most this long, and not at all if it has more bytes of log than this.
// That also bounds the temporary files in which PostgreSQL keeps what it has decoded.
inline constexpr absl::Duration kMaxBacklogTime = absl::Seconds(20);
inline constexpr uint64_t kMaxBacklogBytes = uint64_t{1} << 30;

// One row's change in a backlog.
struct LoggedChange {
  // A reference writes a row of another table, which refers to this table's row with the key in
  // `before`. kElsewhere has no values, and is given only for `only_stopped`. It ends a transaction
  // that changes other tables, and that the applier has either passed over or stopped on.
  enum class Kind { kInsert, kUpdate, kDelete, kReference, kElsewhere };
  // A stored value for each of the columns that were asked for, or nothing where the log has none.
  // It may be shorter than the list of columns, or empty.
  using Values = std::vector<std::optional<std::string>>;

  Kind kind = Kind::kInsert;
  Values before;
  // A column that an update lacks here has kept its value.
  Values after;
  // The update sets every column of the table.
  bool is_whole = false;
  // The update computes a value from the old one.
  bool edits_in_place = false;
  // Among the changes that are visited, it is the first of a transaction. Only an engine that gives
  // several transactions for `only_stopped` has to say.
  bool begins_transaction = false;
  // Parallel workers may have applied it already, out of order.
  bool may_be_applied = false;
};

struct BacklogRequest {
  const TableName& table;
  const Layout& layout;
  const v1::ApplierDetail& applier;
  // The first of the layout's read_order(), and at least the key's.
  std::span<const size_t> columns;
  // Only the transaction on which the applier stopped, and any before it that the applier may have
  // passed over. Otherwise all from its position on, up to at least every commit that was visible
  // when the call began.
  bool only_stopped = false;
};

// Why the rest of a backlog may change rows that it does not name, or was not read. It is a clause
// such as "the changes that wait include a TRUNCATE". Empty if the whole backlog was read.
using BacklogGap = std::string;

// Returns a gap in order to end the reading.
using ChangeVisitor = absl::FunctionRef<BacklogGap(const LoggedChange&)>;

// Nothing here moves or holds up the applier. Not thread-safe.
class ApplierLog {
 public:
  virtual ~ApplierLog() = default;

  // On the replica. `name` is that of an Applier in its position. The error quotes a row only if
  // `with_values`.
  virtual absl::StatusOr<v1::ApplierDetail> InspectApplier(const TableName& table,
                                                           const std::string& name,
                                                           bool with_values,
                                                           const std::stop_token& stop) = 0;

  // On either side: the columns of each index on which a row collides with another as soon as it is
  // written. Indexes on expressions, or on some of the rows, are left out.
  virtual absl::StatusOr<std::vector<std::vector<std::string>>> ListUniqueKeys(
      const TableName& table, const std::stop_token& stop) = 0;

  // On the source: visits the table's changes in order, up to the first gap. If a privilege is
  // missing, the failure names the grant.
  virtual absl::StatusOr<BacklogGap> ReadBacklog(const BacklogRequest& request, ChangeVisitor visit,
                                                 const std::stop_token& stop) = 0;
};

// The gap of a backlog that is past one of the limits above.
BacklogGap TooLongBacklog();

// For a repair that unblocks an applier, just before it commits. Fails with kReplicaBehind unless
// the applier is still at the position of `earlier`.
absl::Status CheckStillStopped(Database& replica, const TableName& table,
                               const v1::ApplierDetail& earlier, const std::stop_token& stop);

}  // namespace reckon
