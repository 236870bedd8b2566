// The one list of the settings of a table. The command line and the readers of TOML are generated
// from it, so a setting that is added here appears in `reckon diff`, job files and daemons alike.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/table/spec.h"

namespace reckon {

// What a user gave for one option. Which members are set depends on the option's shape.
struct OptionValue {
  std::string text;
  std::vector<std::string> list;
  std::string column;
};

struct TableOption {
  enum class Shape {
    // The text is "true" or "false".
    kFlag,
    // The text is the digits of a whole number.
    kNumber,
    kText,
    // Only the list is set. On the command line, commas separate its items.
    kList,
    // A text for a column: COLUMN=TEXT on the command line, and a table in TOML. The option is set
    // once for each column.
    kByColumn,
  };

  // Commands take whole groups.
  enum class Group {
    // Which rows and values are read. `reckon check` takes these too.
    kReading,
    // How a comparison runs.
    kRunning,
    // How long it waits. `reckon reconcile` takes these too, in place of the dataset's.
    kWaiting,
  };

  enum class Reach {
    // Both sides, if they are databases or files.
    kBothSides,
    // The same, and also a pushed dataset.
    kPushedToo,
    // Each side has a value of its own, which the prefixes `source` and `target` set apart.
    kEachSide,
  };

  // What a setter works on.
  struct Setting {
    const OptionValue& value;
    TableSpec& spec;
    ReadOptions& reading;
  };

  // Its name in TOML.
  std::string_view key;
  Shape shape;
  Group group;
  Reach reach;
  absl::Status (*set)(Setting);

  // These are for --help.
  std::string_view value_name;
  std::string_view help;
  std::string_view default_text;
  // Its name on the command line, where that is not the key with dashes.
  std::string_view other_name;

  // Such as "min_rows", or "source_filter" for one side.
  std::string KeyFor(std::optional<Role> side) const;
  // Such as "--min-rows", or "--source-filter" for one side.
  std::string FlagFor(std::optional<Role> side) const;

  // The forms of this option, in the order in which they apply: first the one for both sides, which
  // has no role, and then any for one side.
  std::vector<std::optional<Role>> Forms() const;

  // A failure says what the value must be. The caller adds which option it was.
  absl::Status Apply(const OptionValue& value, std::optional<Role> side, TableSpec& spec) const;
};

std::span<const TableOption> TableOptions();

// Parsers that options outside of the table share with it.
absl::StatusOr<Type> ParseType(std::string_view name);
absl::StatusOr<int> ParseBetween(std::string_view text, int least, int most);

}  // namespace reckon
