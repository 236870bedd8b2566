#include "common/row/layout.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <optional>

#include "common/base/text.h"
#include "common/row/instants.h"
#include "common/row/number.h"
#include "common/row/printed_float.h"
#include "common/row/spelling.h"
#include "common/row/value.h"

namespace reckon {
namespace {

std::vector<bool> ExcludedColumns(const Schema& table, const Rules& rules) {
  std::vector<bool> excluded(table.columns.size());
  for (const std::string& name : rules.exclude) {
    if (const std::optional<size_t> column = table.Find(name)) excluded[*column] = true;
  }
  return excluded;
}

// A table's own key is no key once part of it is excluded.
std::vector<std::string> OwnKey(const Schema& table, const Rules& rules) {
  const std::vector<bool> excluded = ExcludedColumns(table, rules);
  const bool broken =
      std::ranges::any_of(table.key, [&](size_t column) { return excluded[column]; });
  return broken ? std::vector<std::string>() : table.KeyNames();
}

absl::StatusOr<std::vector<size_t>> FindKey(const Schema& compared, const Schema& table,
                                            const std::vector<std::string>& names) {
  std::vector<size_t> key;
  for (const std::string& name : names) {
    const std::optional<size_t> column = compared.Find(name);
    if (!column) {
      return Fail(Reason::kIncompatible, "the key's column {} {}", Quoted(name),
                  table.Find(name) ? "is excluded" : "does not exist");
    }
    if (std::ranges::count(key, *column) > 0) {
      return Fail(Reason::kBadInput, "the key names column {} twice", Quoted(name));
    }
    key.push_back(*column);
  }
  return key;
}

// Has `write` write the value, or else each element of the array that it is.
void WriteEach(Value value, ByteWriter& out, absl::FunctionRef<void(Value, ByteWriter&)> write) {
  if (value.tag != Tag::kArray) return write(value, out);
  ByteReader in(value.payload);
  const int64_t lower_bound = UnZigZag(in.Varint());
  ByteWriter elements;
  while (!in.empty()) WriteEach(ReadValue(in), elements, write);
  WriteArray(lower_bound, elements.view(), out);
}

// Multiplies a number, or those of an array, by a power of ten.
void WriteShifted(Value value, int shift, ByteWriter& out) {
  WriteEach(value, out, [shift](Value each, ByteWriter& to) {
    std::optional<Decimal> number = DecimalOf(each);
    if (!number) return WriteValue(each, to);
    number->exponent += shift;
    WriteDecimal(*number, to);
  });
}

void WritePrintedFloats(Value value, int bits, ByteWriter& out) {
  WriteEach(value, out, [bits](Value each, ByteWriter& to) { WritePrintedFloat(each, bits, to); });
}

// Gives each timestamp of the value another instant.
void WriteMoved(Value value, absl::FunctionRef<int64_t(int64_t)> move, ByteWriter& out) {
  WriteEach(value, out, [move](Value each, ByteWriter& to) {
    if (each.tag != Tag::kTimestamp) return WriteValue(each, to);
    WriteTicks(Tag::kTimestamp, move(Load<int64_t>(each.payload.data())), to);
  });
}

// By the index of their column.
absl::StatusOr<std::map<size_t, Model>> ModelsOf(const Schema& table, const Rules& rules) {
  std::map<size_t, Model> models;
  for (const auto& [name, model] : rules.models) {
    if (const std::optional<size_t> column = table.Find(name)) models[*column] = model;
  }
  for (const auto& [name, type] : rules.types) {
    if (const std::optional<size_t> column = table.Find(name))
      models[*column] = Model::Stated(type);
  }
  for (const auto& [name, unit] : rules.epochs) {
    const std::optional<size_t> column = table.Find(name);
    if (!column) continue;
    Model& model = models[*column];
    if (model.stated && model.column.type != Type{Kind::kTimestamp}) {
      return Fail(Reason::kBadInput, "column {} has an epoch, so its type is timestamp and not {}",
                  Quoted(name), NameOf(model.column.type));
    }
    model = Model::Stated({Kind::kTimestamp});
    model.epoch = unit;
  }
  return models;
}

// SQLite's integers are numbers already, and its text is text. JSON's values have those types too.
bool IsDeclaredAs(const Column& column, Type type) {
  if (column.form == Form::kJsonMember)
    return type.is_text() || type == Type{Kind::kNumber} || type == Type{Kind::kJson};
  return (column.form == Form::kUntypedNumber && type == Type{Kind::kNumber}) ||
         (column.form == Form::kUntypedText && type.is_text());
}

}  // namespace

Schema Renamed(Schema table, const Rules& rules) {
  for (const auto& [from, to] : rules.renames) {
    const std::optional<size_t> column = table.Find(from);
    if (column && !table.Find(to)) table.columns[*column].name = to;
  }
  return table;
}

std::optional<std::string> FindUnknownColumn(const Rules& rules, std::span<const Schema> tables) {
  std::vector<std::string> named = rules.exclude;
  for (const auto& [column, type] : rules.types) named.push_back(column);
  for (const auto& [column, unit] : rules.epochs) named.push_back(column);
  for (const auto& [from, to] : rules.renames) named.push_back(to);
  for (const Schema& table : tables) {
    const Schema renamed = Renamed(table, rules);
    std::erase_if(named,
                  [&](const std::string& column) { return renamed.Find(column).has_value(); });
  }
  return named.empty() ? std::nullopt : std::optional(named.front());
}

std::vector<std::string> HeaderColumns(const Rules& rules) {
  std::vector<std::string> columns = rules.key;
  for (const auto& [from, to] : rules.renames) std::erase(columns, to);
  return columns;
}

Rules AgreeOnRules(const Schema& source_table, const Schema& target_table, Rules rules) {
  const Schema source = Renamed(source_table, rules);
  const Schema target = Renamed(target_table, rules);
  if (rules.key.empty()) rules.key = OwnKey(source, rules);
  if (rules.key.empty()) rules.key = OwnKey(target, rules);
  const std::vector<std::string> source_names = source.MatchNames();
  const std::vector<std::string> target_names = target.MatchNames();
  for (size_t i = 0; i < source_names.size(); ++i) {
    const auto match = std::ranges::find(target_names, source_names[i]);
    if (match == target_names.end()) continue;
    const Column& ours = source.columns[i];
    const Column& theirs = target.columns[match - target_names.begin()];
    if (const std::optional<Model> model = AgreeOnModel(ours, theirs))
      rules.models.try_emplace(ours.name, *model);
  }
  return rules;
}

absl::StatusOr<Layout::ColumnReading> Layout::ReadingOf(const Column& column, const Model* model,
                                                        const ValueRules& rules) {
  const Model own{{.type = column.type, .lossy_charset = column.lossy_charset}};
  ColumnReading reading{.model = model != nullptr ? *model : own,
                        .zoneless = column.zoneless && rules.zone,
                        .shift = Column().money_decimals - column.money_decimals};
  const Type type = reading.model.column.type;
  if (model != nullptr) reading.conversion = FindConversion(column, *model);
  if (reading.conversion == nullptr && type != column.type) {
    return Fail(Reason::kIncompatible,
                "column {} is {}, which cannot be read as {}; give it another type, such as text, "
                "or exclude it",
                Quoted(column.name), StoredAs(column), NameOf(type));
  }
  reading.doubts_points =
      column.may_group_by_point && type == Type{Kind::kNumber} && rules.decimal_mark == 0;
  return reading;
}

absl::StatusOr<Layout> Layout::Make(const Schema& stored, const Rules& rules) {
  const Schema table = Renamed(stored, rules);
  ASSIGN_OR_RETURN(const auto models, ModelsOf(table, rules));
  Layout layout;
  layout.table_ = stored;
  layout.values_ = rules.values;
  layout.schema_.rules = rules.values.text();
  layout.has_value_rules_ = !layout.schema_.rules.empty();
  const std::vector<bool> excluded = ExcludedColumns(table, rules);
  std::vector<std::pair<size_t, ColumnReading>> origins;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (excluded[i]) continue;
    Column& column = layout.schema_.columns.emplace_back(table.columns[i]);
    ASSIGN_OR_RETURN(ColumnReading reading,
                     ReadingOf(column, models.contains(i) ? &models.at(i) : nullptr, rules.values));
    if (reading.conversion != nullptr) {
      const Column& model = reading.model.column;
      if (!IsDeclaredAs(column, model.type)) column.converted_from = StoredAs(column);
      column.type = model.type;
      column.form = model.form;
    }
    origins.emplace_back(i, std::move(reading));
  }
  if (origins.empty() && !table.columns.empty())
    return Fail(Reason::kBadInput, "every column is excluded");
  ASSIGN_OR_RETURN(
      layout.schema_.key,
      FindKey(layout.schema_, table, rules.key.empty() ? OwnKey(table, rules) : rules.key));

  for (const size_t compared : layout.schema_.EncodingOrder()) {
    layout.read_order_.push_back(origins[compared].first);
    layout.readings_.push_back(std::move(origins[compared].second));
  }
  layout.converts_ = layout.has_value_rules_ ||
                     std::ranges::any_of(layout.readings_, &ColumnReading::changes_values);
  return layout;
}

bool Layout::converts_key() const {
  for (size_t i = 0; i < key_width(); ++i) {
    const Kind kind = column_at(i).type.kind;
    const bool by_rule =
        (kind == Kind::kText && (values_.trim_spaces || values_.empty_as_null)) ||
        (kind == Kind::kNumber && values_.number_scale) ||
        ((kind == Kind::kTimestamp || kind == Kind::kTime) && values_.timestamp_precision);
    if (readings_[i].changes_values() || by_rule) return true;
  }
  return false;
}

std::string Layout::StateId() const {
  std::string id = schema_.Id();
  for (size_t place = 0; place < readings_.size(); ++place) {
    const Column& column = column_at(place);
    const ColumnReading& reading = readings_[place];
    if (reading.model.epoch) id += fmt::format(";{},{}", place, NameOf(*reading.model.epoch));
    if (reading.conversion == nullptr && reading.shift == 0 && column.lossy_charset.empty() &&
        !(reading.zoneless && column.type.array))
      continue;
    id += fmt::format(";{},{},{},{},{},{}", place, NameOf(column.type), NameOf(column.form),
                      column.bits, reading.shift, column.lossy_charset);
  }
  return id;
}

inline absl::Status Layout::Read(size_t place, Value value, ByteWriter& scratch,
                                 ByteWriter& out) const {
  const ColumnReading& reading = readings_[place];
  int64_t instant = 0;
  if (reading.zoneless && value.tag == Tag::kTimestamp) {
    instant = values_.InZone(Load<int64_t>(value.payload.data()));
    value.payload = BytesOf(instant);
  }
  std::optional<ByteWriter> adjusted;
  if (reading.shift != 0) WriteShifted(value, reading.shift, adjusted.emplace());
  if (reading.zoneless && value.tag == Tag::kArray)
    WriteMoved(
        value, [this](int64_t local) { return values_.InZone(local); }, adjusted.emplace());
  if (adjusted) value = FirstValue(adjusted->view());
  if (reading.conversion != nullptr && value.tag != Tag::kNull) {
    const int float_bits = reading.model.column.float_bits;
    const bool is_last_step = !has_value_rules_ && float_bits == 0;
    scratch.Clear();
    absl::Status status = reading.conversion->read(
        value, {column_at(place), reading.model, values_}, is_last_step ? out : scratch);
    if (reading.doubts_points) status.Update(CheckLonePoint(value.payload));
    if (!status.ok()) return Within("column " + Quoted(column_at(place).name), status);
    if (is_last_step) return absl::OkStatus();
    value = FirstValue(scratch.view());
    if (float_bits != 0) {
      WritePrintedFloats(value, float_bits, has_value_rules_ ? adjusted.emplace() : out);
      if (!has_value_rules_) return absl::OkStatus();
      value = FirstValue(adjusted->view());
    }
  }
  has_value_rules_ ? values_.Apply(value, out) : WriteValue(value, out);
  return absl::OkStatus();
}

bool Layout::WriteBack(size_t place, Value value, Value like, ByteWriter& out) const {
  const ColumnReading& reading = readings_[place];
  ByteWriter written;
  if (reading.conversion != nullptr && value.tag != Tag::kNull) {
    if (!reading.conversion->write(value, like, {column_at(place), reading.model, values_},
                                   written))
      return false;
    value = FirstValue(written.view());
  }
  if (reading.zoneless) {
    WriteMoved(
        value, [this](int64_t instant) { return values_.AsLocal(instant); }, out);
  } else {
    WriteShifted(value, -reading.shift, out);
  }
  return true;
}

absl::Status Layout::CheckCertain(size_t place, Value stored, Value replaced) const {
  const ColumnReading& reading = readings_[place];
  if (reading.conversion == nullptr || reading.conversion->check_certain == nullptr)
    return absl::OkStatus();
  const Column& column = column_at(place);
  return Within(
      "column " + Quoted(column.name),
      reading.conversion->check_certain(stored, replaced, {column, reading.model, values_}));
}

absl::Status Layout::Convert(std::string_view stored_row, ByteWriter& out) const {
  ByteReader in(stored_row);
  ByteWriter scratch;
  for (size_t i = 0; i < readings_.size(); ++i)
    RETURN_IF_ERROR(Read(i, ReadValue(in), scratch, out));
  return absl::OkStatus();
}

absl::Status Layout::ConvertValue(size_t place, Value value, ByteWriter& out) const {
  ByteWriter scratch;
  return Read(place, value, scratch, out);
}

Layout Layout::Lossless() const {
  Layout layout = *this;
  layout.values_ = {
      .zone = values_.zone, .date_order = values_.date_order, .decimal_mark = values_.decimal_mark};
  return layout;
}

}  // namespace reckon
