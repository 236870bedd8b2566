#pragma once

#include <map>
#include <optional>
#include <set>
#include <stop_token>

#include "client/diff/selection.h"

namespace reckon {

// What a report in JSON Lines leaves to be looked at again.
class EarlierReport {
 public:
  // By column, as the report spells it.
  using Key = std::map<std::string, std::optional<std::string>>;

  // The rows of one table, for picking them out of a new report.
  struct Listing {
    // Only if they were made under the present rules, and so still name the same rows.
    std::optional<std::set<std::string>> canonical_keys;
    // Otherwise there are just these. A listed row may now be printed with another key.
    std::set<Key> keys;

    bool Has(const v1::Row& row) const;
    // A daemon that shares no values names a row with no key by a hash, under its own seed.
    bool is_hashed() const {
      return !keys.empty() && keys.begin()->size() == 1 && keys.begin()->contains("row_hash");
    }
  };

  static absl::StatusOr<EarlierReport> Load(const std::string& path, const std::stop_token& stop);

  bool WasSame(const std::string& table) const {
    return same_.contains(table) && !tables_.contains(table);
  }
  // Whether the report says that it compared the table under these rules. One of 0.1.0 never does.
  bool HasRules(const std::string& table, const std::string& rules_id) const;

  // What the report calls the table, if it left anything open about it; otherwise empty.
  std::string NameFor(const TableTask& task) const;
  // Those with rows that are none of the tasks'.
  std::vector<std::string> UnmatchedTables(std::span<const TableTask> tasks) const;

  // Whether the table was finished, and every row that differed is listed.
  bool IsWhole(const std::string& table) const;

  // The schema and the id are the table's present ones.
  Listing ListingOf(const std::string& table, const Schema& schema,
                    const std::string& rules_id) const;

 private:
  struct Row {
    Key key;
    std::string canonical_key;
  };

  struct Table {
    std::vector<Row> rows;
    // Both count copies.
    uint64_t listed = 0;
    uint64_t differing = 0;
    bool summarised = false;
    bool unfinished = false;
  };

  absl::Status AddLine(std::string_view line);

  std::set<std::string> same_;
  // By table. A daemon's report has a summary for each peer.
  std::map<std::string, std::set<std::string>> rules_ids_;
  std::map<std::string, Table> tables_;
};

}  // namespace reckon
