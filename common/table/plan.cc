#include "common/table/plan.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/source/file_options.h"

namespace reckon {
namespace {

// A column keeps its name in a table that already has one of the new name. If that is so on both
// sides, the rename would do nothing, and the wrong columns would be paired without a word.
absl::Status CheckRenames(const Rules& rules, const Schema& source, const Schema& target) {
  for (const auto& [from, to] : rules.renames) {
    if (source.Find(from) && source.Find(to) && target.Find(from) && target.Find(to)) {
      return Fail(Reason::kBadInput,
                  "{} cannot be renamed, since both sides also have {}; use a query", Quoted(from),
                  Quoted(to));
    }
  }
  return absl::OkStatus();
}

// The cut-off is applied to the rows as they are compared, so it could not see an excluded column.
// The newer rows would then be reported, and repaired, without a word.
absl::Status CheckCutOff(const TableSpec& spec, const Schema& table, const Layout& layout) {
  if (!spec.ignore_newer) return absl::OkStatus();
  const std::string& column = spec.ignore_newer->column;
  if (layout.schema().Find(column) || !Renamed(table, spec.rules).Find(column))
    return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "--ignore-newer (ignore_newer in a config) cannot go by {}, since that column is "
              "excluded; compare the column too, or use a filter",
              Quoted(column));
}

std::vector<std::string> ColumnNames(const Schema& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const Column& column : table.columns) names.push_back(column.name);
  return names;
}

// Whether all of its values are the bare text of cells, as in a CSV file.
bool HoldsOnlyCells(const absl::StatusOr<TableInfo>& info) {
  return !info.ok() || std::ranges::all_of(info->schema.columns, [](const Column& column) {
    return column.type.is_text() && column.form == Form::kPlain;
  });
}

// Makes the column `from` go by `to`, also in every rule that names it.
void Rename(const std::string& from, const std::string& to, Rules& rules) {
  const auto respell = [&](std::string& name) {
    if (FoldCase(name) == FoldCase(from)) name = to;
  };
  const auto respell_keys = [&](auto& by_column) {
    for (const auto& [column, rule] : std::exchange(by_column, {})) {
      std::string name = column;
      respell(name);
      by_column[name] = rule;
    }
  };
  std::ranges::for_each(rules.key, respell);
  std::ranges::for_each(rules.exclude, respell);
  respell_keys(rules.types);
  respell_keys(rules.epochs);
  for (auto& [stored, renamed] : rules.renames) respell(renamed);
  rules.renames[from] = to;
}

// A paired column goes by the source's name, unless the cut-off looks for it under the target's.
Rules WithRestyledColumns(const Schema& source, const Schema& target, const TableSpec& spec) {
  Rules rules = spec.rules;
  for (auto [kept, dropped] : RestyledColumns(source, target, spec.rules)) {
    if (spec.ignore_newer && FoldCase(spec.ignore_newer->column) == FoldCase(dropped))
      std::swap(kept, dropped);
    Rename(dropped, kept, rules);
  }
  return rules;
}

}  // namespace

std::vector<NamePair> RestyledColumns(const Schema& source, const Schema& target,
                                      const Rules& rules) {
  return PairByStyle(ColumnNames(Renamed(source, rules)), ColumnNames(Renamed(target, rules)));
}

TableView ViewOf(const TableName& table, const TableSpec& spec, Role role, const Schema* other) {
  TableView view{table, spec.readings[role]};
  Rules rules = spec.rules;
  if (other != nullptr && rules.key.empty()) rules.key = AgreeOnRules(*other, {}, rules).key;
  view.options.header_columns = HeaderColumns(rules);
  if (other != nullptr && !view.options.against_file)
    view.options.known_columns = ColumnNames(*other);
  return view;
}

TablePlans PlanTables(const std::array<absl::StatusOr<TableName>, 2>& tables, const TableSpec& spec,
                      const Hasher& hasher, TableDescriber describe) {
  std::array<TableView, 2> views;
  std::array<absl::StatusOr<TableInfo>, 2> infos;
  // A file finds its header by the key, which may be the other side's. So a file is described last.
  const Role first = spec.readings[kTarget].against_file ? kTarget : kSource;
  const Schema* described = nullptr;
  for (const Role role : {first, Other(first)}) {
    if (!tables[role].ok()) {
      infos[role] = tables[role].status();
      continue;
    }
    views[role] = ViewOf(*tables[role], spec, role, described);
    infos[role] = describe(role, views[role]);
    if (infos[role].ok()) described = &infos[role]->schema;
  }

  // A file with types tells NULL from empty text, so to a file of cells it is as a database.
  if (std::ranges::all_of(spec.readings, &ReadOptions::against_file) &&
      HoldsOnlyCells(infos[kSource]) != HoldsOnlyCells(infos[kTarget])) {
    TableSpec typed = spec;
    typed.readings[HoldsOnlyCells(infos[kSource]) ? kSource : kTarget].against_file = false;
    return PlanTables(tables, typed, hasher, describe);
  }

  Rules rules = spec.rules;
  if (infos[kSource].ok() && infos[kTarget].ok()) {
    const Schema& source = infos[kSource]->schema;
    const Schema& target = infos[kTarget]->schema;
    absl::Status paired = CheckRenames(rules, source, target);
    paired.Update(CheckFirstLines(source, target, rules));
    if (!paired.ok()) return {paired, paired};
    for (const Role role : {kSource, kTarget})
      views[role].options.other_line_end = infos[Other(role)]->line_end;
    rules = AgreeOnRules(source, target, WithRestyledColumns(source, target, spec));
  }
  const auto plan = [&](Role role) -> absl::StatusOr<TablePlan> {
    ASSIGN_OR_RETURN(const TableInfo info, infos[role]);
    ASSIGN_OR_RETURN(Layout layout, Layout::Make(info.schema, rules));
    RETURN_IF_ERROR(CheckCutOff(spec, info.schema, layout));
    return TablePlan{views[role],         std::move(layout), hasher,
                     info.estimated_rows, info.write_mark,   spec.pace};
  };
  return {plan(kSource), plan(kTarget)};
}

absl::StatusOr<TablePlan> PlanTable(const TableName& table, const TableSpec& spec,
                                    const Hasher& hasher, TableDescriber describe) {
  const absl::Status out_of_sight = Fail(Reason::kNotFound, "the other side is on another node");
  return PlanTables({table, out_of_sight}, spec, hasher, describe)[kSource];
}

}  // namespace reckon
