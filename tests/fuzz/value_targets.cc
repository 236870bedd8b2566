#include <cfloat>

#include "common/base/text.h"
#include "common/row/format.h"
#include "common/row/read_as.h"
#include "tests/fuzz/target.h"

namespace reckon::fuzz {
namespace {

std::vector<Type> AllTypes() {
  std::vector<Type> types;
  for (int kind = 0; kind <= static_cast<int>(Kind::kJson); ++kind) {
    for (const bool array : {false, true}) types.push_back({static_cast<Kind>(kind), array});
  }
  return types;
}

// None for the digit zero.
ValueRules RulesOf(uint8_t byte) {
  const int bits = byte ^ '0';
  ValueRules rules{.truncate = (bits & 1) != 0,
                   .trim_spaces = (bits & 2) != 0,
                   .empty_as_null = (bits & 2) != 0,
                   .date_order = static_cast<DateOrder>(bits % 3),
                   .decimal_mark = "\0.,"[bits / 3 % 3]};
  if ((bits & 4) != 0) rules.number_scale = rules.timestamp_precision = bits % 7;
  if ((bits & 8) != 0) rules.zone = absl::FixedTimeZone((bits - 128) * 300);
  return rules;
}

Value OnlyValue(const ByteWriter& written) {
  ByteReader in(written.view());
  const Value value = ReadValue(in);
  Require(in.ok() && in.empty(), "exactly one value is written");
  return value;
}

void ApplyRules(const ValueRules& rules, Value value) {
  ByteWriter applied;
  rules.Apply(value, applied);
  OnlyValue(applied);
}

// A byte of rules, and then text that is read as every type.
void RunText(std::string_view input) {
  ByteReader in(input);
  const ValueRules rules = RulesOf(in.Fixed<uint8_t>());
  const std::string_view text = in.rest();
  for (const Type type : AllTypes()) {
    ByteWriter read;
    if (!ReadAs(type, {Tag::kText, text}, read, rules).ok()) continue;
    const Value value = OnlyValue(read);
    ApplyRules(rules, value);
    if (value.tag == Tag::kText) {
      Require(value.payload == text, "text that does not read stays as it is");
      continue;
    }
    // A year can be beyond what is read, and so can the digits of a JSON number once they have lost
    // their point. An array's text is escaped for terminals.
    ByteWriter again;
    const bool reads = ReadAs(type, {Tag::kText, FormatValue(value)}, again).ok() &&
                       OnlyValue(again).tag != Tag::kText;
    const bool may_be_beyond =
        type.kind == Kind::kTimestamp || (type.kind == Kind::kJson && text.size() > DBL_MAX_10_EXP);
    if (type.array || (!reads && may_be_beyond)) continue;
    Require(again.view() == read.view(), "a value reads back from its spelling");
  }
}

Seeds TextSeeds() {
  return {"0-12.50e+3",
          "7(1.234,5)",
          "4123456789012345678901234.5",
          "02030-03-04T09:30:15.25+05:30",
          "=4 Mar 2030 9:05 PM",
          "125/12/2030",
          "00044-03-15 BC",
          "024:00:00",
          "01 year 2 mons -3 days +04:05:06.5",
          "000112233-4455-6677-8899-aabbccddeeff",
          "0\\x00ff",
          R"(0{"b": [1.0, 2e30, null], "a": {"\u00e9\ud83d\ude00\n": true}})",
          R"(0[0:1][1:2]={{1,NULL},{"3",-inf}})"};
}

// A byte of rules, and then what a peer passes off as a canonical row.
void RunValue(std::string_view input) {
  // A number of five bytes may take 350.
  constexpr size_t kMaxGrowth = 100;
  ByteReader in(input);
  const ValueRules rules = RulesOf(in.Fixed<uint8_t>());
  const std::string key = DescribeKey({.columns = {{"b"}, {"a"}}, .key = {0, 1}}, in.rest());
  Require(IsUtf8(key) && key.find('\x1b') == std::string::npos, "a key is safe to print");
  for (const Value value : SplitValues(in.rest())) {
    Require(FormatValue(value).size() <= kMaxGrowth * (value.payload.size() + 2),
            "a spelling is not much longer than its value");
    ByteWriter order;
    WriteSortKey(value, order);
    ApplyRules(rules, value);
    for (const Type type : AllTypes()) {
      ByteWriter read;
      if (ReadAs(type, value, read, rules).ok()) OnlyValue(read);
    }
  }
}

Seeds ValueSeeds() {
  Seeds seeds;
  for (const std::string& text : TextSeeds()) {
    for (const Type type : AllTypes()) {
      ByteWriter seed;
      seed.Fixed('<');
      const bool reads = ReadAs(type, {Tag::kText, std::string_view(text).substr(1)}, seed).ok();
      if (reads && static_cast<Tag>(seed.view()[1]) != Tag::kText) seeds.emplace_back(seed.view());
    }
  }
  // 10^200,000.
  seeds.emplace_back("0\x01\x04\x80\xb5\x18\x01");
  return seeds;
}

}  // namespace

std::vector<Target> ValueTargets() {
  return {{"text", RunText, TextSeeds}, {"value", RunValue, ValueSeeds}};
}

}  // namespace reckon::fuzz
