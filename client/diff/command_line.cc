#include "client/diff/command_line.h"

#include <absl/strings/str_split.h>

#include "common/base/units.h"
#include "common/source/pipe_policy.h"

namespace reckon {
namespace {

using Shape = TableOption::Shape;

absl::StatusOr<int> ParseJobs(std::string_view text) {
  constexpr int kMaxJobs = 64;
  return ParseBetween(text, 1, kMaxJobs);
}

absl::StatusOr<OptionValue> ParseValue(Shape shape, const std::string& text) {
  if (shape == Shape::kList) {
    std::vector<std::string> names = absl::StrSplit(text, ',');
    for (std::string& name : names) absl::StripAsciiWhitespace(&name);
    return OptionValue{.list = std::move(names)};
  }
  if (shape != Shape::kByColumn) return OptionValue{.text = text};
  const size_t equals = text.find('=');
  if (equals == 0 || equals >= text.size() - 1)
    return Fail(Reason::kBadInput, "it needs a column, = and a value");
  return OptionValue{.text = text.substr(equals + 1), .column = text.substr(0, equals)};
}

// Adds the form of an option that is for one side, or for both.
CLI::Option* AddForm(CLI::App& command, const TableOption& option, std::optional<Role> side,
                     TableSpec& spec) {
  const std::string flag = option.FlagFor(side);
  const std::string help(side ? "The same, for one side" : option.help);
  const auto apply = [&option, &spec, side, flag](const absl::StatusOr<OptionValue>& value) {
    const absl::Status status = value.ok() ? option.Apply(*value, side, spec) : value.status();
    if (!status.ok()) throw CLI::ValidationError(flag, MessageOf(status));
  };
  if (option.shape == Shape::kFlag)
    return command.add_flag_callback(
        flag, [apply] { apply(OptionValue{.text = "true"}); }, help);
  // A list that both sides share, such as --exclude, may be given in several parts.
  if (option.shape == Shape::kList && option.reach != TableOption::Reach::kEachSide) {
    const auto apply_list = [apply](const std::vector<std::string>& list) {
      apply(OptionValue{.list = list});
    };
    return command.add_option_function<std::vector<std::string>>(flag, apply_list, help)
        ->allow_extra_args(false)
        ->delimiter(',');
  }
  const auto apply_text = [apply, shape = option.shape](const std::string& text) {
    apply(ParseValue(shape, text));
  };
  return command.add_option_function<std::string>(flag, apply_text, help)
      ->trigger_on_parse(option.shape == Shape::kByColumn);
}

}  // namespace

void AddTableOptions(CLI::App& command, TableOption::Group group, TableSpec& spec) {
  for (const TableOption& option : TableOptions()) {
    if (option.group != group) continue;
    for (const std::optional<Role> side : option.Forms()) {
      CLI::Option* const added = AddForm(command, option, side, spec);
      if (option.shape != Shape::kFlag)
        added->type_name(std::string(option.value_name))
            ->default_str(std::string(option.default_text));
    }
  }
}

void AddSelectionOptions(CLI::App& command, bool urls_required, DiffOptions& options) {
  command
      .add_option("SOURCE", options.urls[kSource],
                  "The authority: postgresql://..., mysql://..., sqlite:PATH, or a CSV, JSON Lines "
                  "or Parquet file")
      ->required(urls_required)
      ->each([](const std::string&) { allows_pipes = true; });
  command.add_option("TARGET", options.urls[kTarget], "The copy")->required(urls_required);
  AddRepeated(command, "--table", options.tables, "NAME",
              "Or a pattern. Default: every table on either side");
  AddRepeated(command, "--exclude-table", options.excluded_tables, "PATTERN",
              "Tables to leave out");
  AddRepeated(command, "--schema", options.schemas, "SRC[=DST]", "Only the tables of this schema");
  AddTableOptions(command, TableOption::Group::kReading, options.settings);
}

void AddDiffOptions(CLI::App& command, DiffOptions& options) {
  command.add_option("--config", options.job_file, "A job file, with settings for each table")
      ->type_name("FILE");
  command
      .add_option("--from", options.earlier_report,
                  "Look again only at what this jsonl report left open")
      ->type_name("REPORT");
  AddTableOptions(command, TableOption::Group::kRunning, options.settings);
  AddParsed(command, "--jobs", ParseJobs, Into(options.jobs), "N",
            "Tables at a time, and connections to each side")
      ->default_str("4");
  AddChoice(command, "--hash",
            {{"pmac", HashAlgorithm::kPmac},
             {"sha256", HashAlgorithm::kSha256},
             {"xxh3", HashAlgorithm::kXxh3}},
            options.hash, "For fingerprints; xxh3 is not cryptographic");
  AddParsed(command, "--memory", ParseSize, Into(options.memory_bytes), "SIZE",
            "For sorting; more goes to $TMPDIR")
      ->default_str("512MB");
}

}  // namespace reckon
