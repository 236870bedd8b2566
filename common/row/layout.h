#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/row/conversion.h"
#include "common/row/schema.h"
#include "common/row/value_rules.h"

namespace reckon {

// What the user says about a table, or what two sides agreed on.
struct Rules {
  // Empty: the table's own key, if it has one.
  std::vector<std::string> key;
  // Names that the table lacks are ignored, since they may be another side's or table's.
  std::vector<std::string> exclude;
  // The types to read columns as.
  std::map<std::string, Type> types;
  // The columns that are timestamps, and what a number in each one counts.
  std::map<std::string, EpochUnit> epochs;
  // A column of the first name goes by the second, here and above, unless there is one of that
  // name.
  std::map<std::string, std::string> renames;
  ValueRules values;
  // What two sides have agreed to compare the columns as that have no stated type.
  std::map<std::string, Model> models;
};

Schema Renamed(Schema table, const Rules& rules);

// A column that the rules exclude, type or rename, and that none of the tables has.
std::optional<std::string> FindUnknownColumn(const Rules& rules, std::span<const Schema> tables);

// Those of the key's columns that a file must have under these very names.
std::vector<std::string> HeaderColumns(const Rules& rules);

// Completes the user's rules for two tables that are both at hand: the source's key wins, a side
// with none adopts the other's, and unlike columns are converted where that is certain.
Rules AgreeOnRules(const Schema& source_table, const Schema& target_table, Rules rules);

// How one table's rows become canonical. A source encodes the columns of read_order() as they are
// stored, which gives a "stored row"; that is canonical already unless converts(). Immutable.
class Layout {
 public:
  static absl::StatusOr<Layout> Make(const Schema& stored, const Rules& rules);

  // The whole table, as its database described it.
  const Schema& table() const { return table_; }
  // The compared columns, with the types and the key under which they are compared.
  const Schema& schema() const { return schema_; }
  // Indexes into table().columns. The key's come first.
  const std::vector<size_t>& read_order() const { return read_order_; }
  size_t key_width() const { return schema_.key.size(); }

  bool converts() const { return converts_; }
  // Whether a key as stored may differ from its canonical form.
  bool converts_key() const;
  absl::Status Convert(std::string_view stored_row, ByteWriter& out) const;
  // The same, for the value at one place of read_order().
  absl::Status ConvertValue(size_t place, Value value, ByteWriter& out) const;
  // The other way: writes what the column at this place stores for a canonical value, spelled as
  // `like` is, which is another of its values or NULL. Returns false if there is no such thing.
  bool WriteBack(size_t place, Value value, Value like, ByteWriter& out) const;

  // Fails if the stored value has another reading, and so must not be written over `replaced`. That
  // is a canonical value, or NULL for a new row.
  absl::Status CheckCertain(size_t place, Value stored, Value replaced) const;

  // Null if the values at this place are compared as the type that they have.
  const Conversion* conversion(size_t place) const { return readings_[place].conversion; }
  const Model& model(size_t place) const { return readings_[place].model; }

  // The schema's id, and whatever else decides how this side's values become canonical. State that
  // was built under another is of no use.
  std::string StateId() const;

  const ValueRules& rules() const { return values_; }
  // The same layout, without the rules that round or trim.
  Layout Lossless() const;

 private:
  Layout() = default;

  struct ColumnReading {
    Model model;
    const Conversion* conversion = nullptr;
    bool zoneless = false;
    // The power of ten between an amount of money and what is stored for it.
    int shift = 0;
    bool doubts_points = false;

    bool changes_values() const { return conversion != nullptr || zoneless || shift != 0; }
  };

  static absl::StatusOr<ColumnReading> ReadingOf(const Column& column, const Model* model,
                                                 const ValueRules& rules);
  const Column& column_at(size_t place) const { return table_.columns[read_order_[place]]; }
  absl::Status Read(size_t place, Value value, ByteWriter& scratch, ByteWriter& out) const;

  Schema table_;
  Schema schema_;
  std::vector<size_t> read_order_;
  ValueRules values_;
  bool has_value_rules_ = false;
  bool converts_ = false;
  // For each of read_order().
  std::vector<ColumnReading> readings_;
};

}  // namespace reckon
