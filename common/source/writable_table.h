// What has to be known of a table in order to write to it.
#pragma once

#include <limits>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/row/schema.h"
#include "common/row/value_rules.h"

namespace reckon {

// SQL that goes around one value.
struct SqlAround {
  std::string before;
  std::string after;

  bool empty() const { return before.empty() && after.empty(); }
  bool operator==(const SqlAround&) const = default;
};

struct WritableColumn {
  // The last four are SQLite's affinities.
  enum class Storage { kExact, kFloat, kDouble, kAnyClass, kNumeric, kReal, kText };

  // Conditions: one that an index can serve, and one that holds only for the very value, or NULL.
  // The first is empty if the type has no equality.
  SqlAround equals;
  SqlAround holds;
  // Takes the place of `holds` for bytes, as which a lossy character set stores some text.
  SqlAround holds_bytes;
  // Around a value that is assigned to it.
  SqlAround assigned;
  // Around its value, where the column at the other end of a foreign key is compared with that.
  SqlAround as_reference;
  // Where only the server knows what it does to a value: a query that gives a row if it would keep
  // the one in its parameter.
  std::string keeps;
  // A COLLATE clause, where the column calls different texts equal.
  std::string collation;

  bool nullable = true;
  bool generated = false;
  // An update cannot set it.
  bool insert_only = false;
  // An update that does not set it changes it.
  bool self_updating = false;

  // What it does to a value, and which it refuses.
  Storage storage = Storage::kExact;
  ValueRules rounding;
  bool takes_impossible_dates = false;
  bool takes_zero_bytes = true;
  bool takes_nan = false;
  // Although it is below `least`, as for a year.
  bool takes_zero = false;
  // It parses the text that it is given, and prints that in a way of its own.
  bool respells = false;
  // Of an enum or a set, in their order. Empty if they are not known.
  std::vector<std::string> members;
  // The most that can be sent to the server as one value.
  uint64_t max_bytes = UINT64_MAX;
  // In characters or bytes.
  uint64_t min_length = 0;
  uint64_t max_length = UINT64_MAX;
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();

  // Makes it hold the numbers of this many digits, `scale` of them after the point.
  void SetDigits(int digits, int scale);
  void SetIntegerBits(int bits, bool is_signed);
};

// Tables are quoted for SQL, and columns are not.
struct ForeignKey {
  std::string child;
  std::string parent;
  // Which of the two is the table that was described. It may be both.
  bool is_child = false;
  bool is_parent = false;
  // The engine would change or remove children when their parent goes.
  bool cascades = false;
  std::vector<std::string> child_columns;
  std::vector<std::string> parent_columns;
  // For each pair of columns, where a plain = would not do: the constraint's own condition on a
  // child's column, around its parent's value, and that on a parent's, around its child's value.
  std::vector<SqlAround> finds_children;
  std::vector<SqlAround> finds_parent;

  bool operator==(const ForeignKey&) const = default;
};

// A sequence that gives a column its default.
struct FillingSequence {
  std::string name;
  size_t column = 0;
  int64_t increment = 1;
  // The end of its range, in the direction in which it counts.
  int64_t last = INT64_MAX;
  // Around a number: a query that moves the sequence along its own stride until its next value is
  // past that number. It gives a row if it has moved it.
  SqlAround move;
};

struct WritableTable {
  enum class Triggers { kNone, kCanBeOff, kAlwaysOn, kUnknown };
  using TextRows = std::span<const std::vector<std::string>>;

  std::string sql;
  // One for each column of its schema.
  std::vector<WritableColumn> columns;
  // Those of each unique index, as far as it shows them.
  std::set<std::vector<size_t>> unique;
  std::vector<ForeignKey> foreign_keys;
  Triggers triggers = Triggers::kNone;
  // Tells equal rows apart. Empty where DELETE takes a LIMIT instead.
  std::string row_id;
  std::vector<FillingSequence> sequences;

  // Each row is an index and one of its columns.
  void AddUniqueIndexes(const Schema& schema, TextRows rows);
  // Each row is a constraint and then one of each field of a ForeignKey, with flags as 0 or 1. Its
  // conditions may be left out, and take two fields each. A constraint's rows are adjacent.
  void AddForeignKeys(TextRows rows);
};

}  // namespace reckon
