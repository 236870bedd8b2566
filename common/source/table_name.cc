#include "common/source/table_name.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/source/table_index.h"

namespace reckon {
namespace {

// Names and patterns, of which only the patterns are tried one by one.
class Patterns {
 public:
  explicit Patterns(std::span<const std::string> all) {
    for (const std::string& each : all) (IsPattern(each) ? patterns_ : names_).insert(each);
  }

  bool Fit(const TableName& table) const { return Fit(table.label()) || Fit(table.qualified()); }

 private:
  bool Fit(const std::string& name) const {
    return names_.contains(name) || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
           });
  }

  std::set<std::string> names_;
  std::set<std::string> patterns_;
};

}  // namespace

std::string TableName::sql() const { return SqlIdentifier(schema) + "." + SqlIdentifier(name); }

absl::StatusOr<TableName> FindTable(std::span<const TableName> tables, std::string_view name) {
  for (const bool fold : {false, true}) {
    const auto spell = [fold](std::string_view text) {
      return fold ? FoldCase(text) : std::string(text);
    };
    const std::string wanted = spell(name);
    std::vector<TableName> found;
    std::ranges::copy_if(tables, std::back_inserter(found), [&](const TableName& table) {
      return spell(table.label()) == wanted || spell(table.qualified()) == wanted;
    });
    if (found.size() == 1) return found.front();
    if (found.size() > 1) {
      return Fail(Reason::kBadInput, "the table name {} may mean {} or {}", Quoted(name),
                  Inert(found[0].sql()), Inert(found[1].sql()));
    }
  }
  return Fail(Reason::kTableMissing, "there is no table {}", Quoted(name));
}

bool IsPattern(std::string_view name) {
  return name.find_first_of("*?[") != std::string_view::npos;
}

std::vector<TableName> SelectTables(std::span<const TableName> tables,
                                    std::span<const std::string> included,
                                    std::span<const std::string> excluded) {
  const TableIndex index(tables);
  std::map<std::string, std::vector<TableName>> named_by_label;
  for (const std::string& name : included) {
    if (const absl::StatusOr<TableName> table = index.Find(name); table.ok())
      named_by_label[table->label()].push_back(*table);
  }
  const Patterns wanted(included);
  const Patterns unwanted(excluded);
  std::vector<TableName> selected;
  std::ranges::copy_if(tables, std::back_inserter(selected), [&](const TableName& table) {
    const auto named = named_by_label.find(table.label());
    return (named != named_by_label.end() && std::ranges::count(named->second, table) > 0) ||
           (table.is_user_table && wanted.Fit(table) && !unwanted.Fit(table));
  });
  return selected;
}

absl::Status TablePair::status() const {
  if (lacking.empty()) return absl::OkStatus();
  return Fail(Reason::kTableMissing, "the {} has no table {}", lacking, Quoted(label));
}

std::vector<TablePair> PairTables(std::span<const std::string> source,
                                  std::span<const std::string> target) {
  struct Spellings {
    std::set<std::string> source;
    std::set<std::string> target;
  };
  std::map<std::string, Spellings> names;
  for (const std::string& label : source) names[FoldCase(label)].source.insert(label);
  for (const std::string& label : target) names[FoldCase(label)].target.insert(label);
  std::vector<TablePair> pairs;
  for (const auto& [folded, spelled] : names) {
    const bool plain = spelled.source.size() == 1 && spelled.target.size() == 1;
    for (const std::string& label : spelled.source) {
      pairs.push_back({label, plain || spelled.target.contains(label) ? "" : "target"});
    }
    for (const std::string& label : spelled.target) {
      if (!plain && !spelled.source.contains(label)) pairs.push_back({label, "source"});
    }
  }
  return pairs;
}

}  // namespace reckon
