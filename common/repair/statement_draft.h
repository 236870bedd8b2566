#pragma once

#include <absl/functional/function_ref.h>

#include "common/repair/row_write.h"

namespace reckon::repair {

// Builds the statements of one write, one at a time, and supplies the conditions that they share.
// What it is given must outlive it. No I/O.
class StatementDraft {
 public:
  // Values become literals if `literal` is set, and bound parameters otherwise.
  StatementDraft(const Writer& writer, const RowWrite& write, bool literal)
      : before(SplitValues(write.before)),
        after(SplitValues(write.after)),
        table(*write.table),
        may_dangle_(write.finding->is_left_to_replication()),
        writer_(writer),
        literal_(literal) {}

  StatementDraft& operator<<(std::string_view sql) {
    statement_.sql += sql;
    return *this;
  }
  void AddValue(size_t column, const Row& row, const SqlAround& around = {});

  // Adds a condition that holds only if the row has exactly these values, in its key and in the
  // columns for which `counts` is true.
  void AddGuard(const Row& row, absl::FunctionRef<bool(size_t)> counts);
  // Adds a condition on the foreign key's parent table, or else on its child table: that its
  // columns equal the values that `row` has at this end, by the equality of the constraint itself.
  void AddMatch(const ForeignKeyEnd& end, bool parent, const Row& row);
  // Adds a condition that such a parent or child exists. A row does not count as its own child.
  void AddExists(const ForeignKeyEnd& end, bool parent, const Row& row, std::string_view lock);

  // Returns the statement, and begins the next.
  BoundSql Take() { return std::exchange(statement_, {}); }

  // Whether the write changes a column that no update can set, and so has to delete and insert.
  bool Replaces() const;
  // Whether the write gives an enum the empty text, which stands for a value that it once refused.
  bool WritesErrorValue() const;
  // Whether the write takes away values that children may refer to.
  bool Loses(const ForeignKeyEnd& end) const;
  // Whether the write makes the row refer to a parent other than itself.
  bool Needs(const ForeignKeyEnd& end) const;

  const Row before;
  const Row after;
  const TargetTable& table;

 private:
  // Adds conditions that an index can serve: on the key, or else on columns with a plain equality.
  void AddSearch(const Row& row);

  // The row is supplied for a stopped applier, so its parents may be among the changes that wait.
  bool may_dangle_;
  const Writer& writer_;
  bool literal_;
  BoundSql statement_;
};

}  // namespace reckon::repair
