// The judgement on replication that has stopped: which rows block the applier, which only lag, and
// which write would unblock it. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/compare/stopped_replication.h"
#include "common/protocol/fate.h"

namespace reckon {

// One change of the stopped transaction, with what the replica holds at the applier's position.
// Keys are canonical.
struct StoppedChange {
  // An insert has no old key, and a delete no new one.
  std::string old_key;
  std::string new_key;
  // It only needs the row with the old key, to which it makes another table's row refer.
  bool is_reference = false;
  bool begins_transaction = false;
  // The replica's rows that hold one of the new row's unique values.
  std::vector<std::string> holders;

  // It ends a transaction of other tables, which the applier has either passed over or stopped on.
  bool is_elsewhere() const { return old_key.empty() && new_key.empty(); }
};

// How a row of the replica makes a change fail.
enum class Conflict {
  // It has the key under which the change puts a row.
  kStray,
  // It has another key, and holds a unique value that the change gives to its own row.
  kHoldsValue,
  // The change needs it, and it is not there.
  kMissing,
};

// By key.
using Conflicts = std::map<std::string, Conflict, std::less<>>;

// Replays the changes in order over the replica's rows, and gives each row on which one of them
// would fail. `applier` says which kinds of fault can stop it. The replay ends with the first
// transaction that would write anything, since the applier's position shows that it is not past
// that.
Conflicts FindConflicts(std::span<const StoppedChange> changes,
                        absl::FunctionRef<bool(const std::string& key)> replica_has,
                        const v1::ApplierDetail& applier);

// What is known of one row, from a read of both sides and a later read of all changes that wait.
struct RowFacts {
  Fate fate = Fate::kUntouched;
  // Otherwise changes that name no row, or that were not read, may touch it too.
  bool knows_all_changes = false;
  // No transaction that was still open may have written it.
  bool is_steady = false;
  bool leader_has_it = false;
  bool sides_agree = false;
  // As in a BlockingRow.
  std::string_view logged_row;
};

// For a suspect that does not block the applier.
enum class LogVerdict { kAgrees, kLags, kDrifted, kUnsettled };
LogVerdict JudgeByLog(const RowFacts& row);

BlockingRow Prescribe(std::string key, Conflict conflict, const RowFacts& row);

}  // namespace reckon
