#pragma once

#include <toml++/toml.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/base/status.h"
#include "common/base/units.h"

namespace reckon {

// Reads one TOML table. A key that is absent or wrong reads as empty, and the first fault of the
// whole file is kept in `fault`, so that the caller checks once. Both must outlive this.
class Section {
 public:
  Section(const toml::table& table, std::string path, absl::Status& fault)
      : table_(table), path_(std::move(path)), fault_(fault) {}

  bool Has(std::string_view key) const { return table_.contains(key); }
  std::vector<std::string> Keys() const;

  std::string Text(std::string_view key);
  // One string is a list of one.
  std::vector<std::string> List(std::string_view key);
  std::vector<double> Numbers(std::string_view key);
  bool Flag(std::string_view key);
  // The digits of a whole number, and empty for a value of any other type.
  std::string Digits(std::string_view key) const;
  // Sets `out` to a positive integer, if the key is there.
  void Count(std::string_view key, uint64_t& out);
  Section Table(std::string_view key);

  // Sets `out` to what `parse` makes of the key's text, if the key is there.
  template <typename T, typename Parser>
  void Parse(std::string_view key, T& out, Parser parse) {
    if (!Has(key)) return;
    auto parsed = parse(Text(key));
    if (Check(key, parsed.status())) out = *std::move(parsed);
  }

  // The same text for the same keys and values, however the file orders and spells them.
  std::string Canonical(const std::set<std::string>& without = {}) const;

  void Require(std::string_view key);
  // Blames the key for a failure. Returns status.ok().
  bool Check(std::string_view key, const absl::Status& status);
  void Reject(std::string_view key, std::string_view why);
  // Rejects any key that is not one of these.
  void AllowOnly(const std::set<std::string>& keys);

 private:
  const toml::table& table_;
  std::string path_;
  absl::Status& fault_;
};

// A failure names the line.
absl::StatusOr<toml::table> ParseToml(std::string_view text);

// Turns a parser that gives an optional into one that says what it expected.
template <typename T>
auto Expecting(std::optional<T> (*parse)(std::string_view), std::string expected) {
  return [parse, expected = std::move(expected)](const std::string& text) -> absl::StatusOr<T> {
    if (std::optional<T> parsed = parse(text)) return *parsed;
    return Fail(Reason::kBadInput, "it must be {}", expected);
  };
}

// A parser of durations.
inline auto AtLeast(absl::Duration least) {
  return [least](const std::string& text) -> absl::StatusOr<absl::Duration> {
    absl::StatusOr<absl::Duration> duration = ParseDuration(text);
    if (!duration.ok() || *duration >= least) return duration;
    return Fail(Reason::kBadInput, "it must be at least {}", absl::FormatDuration(least));
  };
}

}  // namespace reckon
