#pragma once

#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/row/schema.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// A report in JSON Lines, read back for `--from`: which tables it found the same, and which rows it
// leaves to be looked at again.
class EarlierReport {
 public:
  // A key as the report prints it: the text of each column, or nothing for NULL.
  using Key = std::map<std::string, std::optional<std::string>>;

  // The rows of one table, for picking them out of a new report.
  struct Listing {
    // Set only if the report was made under the present rules, so that they name the same rows.
    std::optional<std::set<std::string>> canonical_keys;
    // Otherwise only the printed keys are known, and a listed row may now be printed differently.
    std::set<Key> keys;

    bool Has(const v1::Row& row) const;
    // Whether the rows are named only by hash, as a daemon that shares no values does in a table
    // with no key. No other run can tell which rows those are.
    bool is_hashed() const {
      return !keys.empty() && keys.begin()->size() == 1 && keys.begin()->contains("row_hash");
    }
  };

  static absl::StatusOr<EarlierReport> Load(const std::string& path, const std::stop_token& stop);
  // For a report that is in no file.
  absl::Status AddLine(std::string_view line);

  bool WasSame(const std::string& table) const {
    return same_.contains(table) && !tables_.contains(table);
  }
  // Whether the report says that it compared the table under these rules. One of 0.1.0 never does.
  bool HasRules(const std::string& table, const std::string& rules_id) const;

  // What the report calls a table, if it left anything open about it; otherwise empty. That is the
  // table's label, or in a daemon's report perhaps the qualified name of the source's table.
  std::string NameFor(const std::string& label, const std::string& qualified_name) const;
  // The tables for which the report lists rows, other than the `known` ones.
  std::vector<std::string> OtherTables(const std::set<std::string>& known) const;

  // Whether the table was finished, and every row that differed is listed.
  bool IsWhole(const std::string& table) const;

  // The rows that the report lists for a table, given the table's present schema and rules.
  Listing ListingOf(const std::string& table, const Schema& schema,
                    const std::string& rules_id) const;

 private:
  struct Row {
    Key key;
    std::string canonical_key;
  };

  struct Table {
    std::vector<Row> rows;
    // How many rows the report lists, and how many its summaries say differ. Both count copies.
    uint64_t listed = 0;
    uint64_t differing = 0;
    bool summarised = false;
    bool unfinished = false;
  };

  std::set<std::string> same_;
  // By table. A daemon's report has a summary for each peer.
  std::map<std::string, std::set<std::string>> rules_ids_;
  std::map<std::string, Table> tables_;
};

}  // namespace reckon
