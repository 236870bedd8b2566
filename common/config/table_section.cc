#include "common/config/table_section.h"

#include "common/table/option_table.h"

namespace reckon {
namespace {

bool IsAllowed(const TableOption& option, std::optional<Role> side, SpecPlace place) {
  if (side) return place == SpecPlace::kJobFile;
  if (place == SpecPlace::kPushedDataset) return option.reach == TableOption::Reach::kPushedToo;
  return place != SpecPlace::kDatasetTable || option.key != "heartbeat";
}

void ReadOption(Section& section, const TableOption& option, std::optional<Role> side,
                TableSpec& spec) {
  const std::string key = option.KeyFor(side);
  const auto apply = [&](const OptionValue& value) {
    section.Check(key, option.Apply(value, side, spec));
  };
  switch (option.shape) {
    case TableOption::Shape::kFlag:
      return apply({.text = section.Flag(key) ? "true" : "false"});
    case TableOption::Shape::kNumber:
      return apply({.text = section.Digits(key)});
    case TableOption::Shape::kText:
      return apply({.text = section.Text(key)});
    case TableOption::Shape::kList:
      return apply({.list = section.List(key)});
    case TableOption::Shape::kByColumn:
      Section columns = section.Table(key);
      for (const std::string& column : columns.Keys()) {
        const OptionValue value{.text = columns.Text(column), .column = column};
        columns.Check(column, option.Apply(value, side, spec));
      }
  }
}

}  // namespace

TableSpec ReadTableSpec(Section& section, SpecPlace place, std::set<std::string> other_keys,
                        TableSpec inherited) {
  for (const TableOption& option : TableOptions()) {
    for (const std::optional<Role> side : option.Forms()) {
      if (!IsAllowed(option, side, place)) continue;
      other_keys.insert(option.KeyFor(side));
      if (section.Has(option.KeyFor(side))) ReadOption(section, option, side, inherited);
    }
  }
  section.AllowOnly(other_keys);
  return inherited;
}

}  // namespace reckon
