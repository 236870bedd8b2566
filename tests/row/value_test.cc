#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <random>

#include "common/base/text.h"
#include "common/row/format.h"
#include "common/row/json.h"
#include "common/row/number.h"
#include "common/row/read_as.h"
#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

std::string Read(std::string_view type, std::string_view text) {
  return Written([&](ByteWriter& out) {
    Must(ReadAs(TypeNamed(type).value_or(Type{}), {Tag::kText, text}, out));
  });
}

template <typename Float>
std::string OfFloat(Float value) {
  return Written([&](ByteWriter& out) { WriteFloat(value, out); });
}

std::string OfInteger(int64_t value) {
  return Written([&](ByteWriter& out) { WriteInteger(value, out); });
}

std::string Shown(const std::string& encoded) { return FormatValue(SplitValues(encoded).at(0)); }

std::string SortKey(const std::string& encoded) {
  return Written([&](ByteWriter& out) { WriteSortKey(SplitValues(encoded).at(0), out); });
}

// Worked out from docs/protocol.md. If one changes, so must kCanonicalVersion.
TEST(Value, GoldenVectors) {
  EXPECT_EQ(Hex(Written(WriteNull)), "0000");
  EXPECT_EQ(Hex(Read("number", "0")), "0100");
  EXPECT_EQ(Hex(Read("number", "42")), "0102002a");
  EXPECT_EQ(Hex(Read("number", "-2.50")), "02020119");
  EXPECT_EQ(Hex(Read("number", "25700")), "0103040101");
  EXPECT_EQ(Hex(Read("number", "11111111111111111111")), "031500" + Hex(std::string(20, '1')));
  EXPECT_EQ(Hex(Read("number", "NaN")), "0500");
  EXPECT_EQ(Hex(Read("number", "-Infinity")), "0700");
  EXPECT_EQ(Hex(Read("text", "é")), "0802c3a9");
  EXPECT_EQ(Hex(Read("bytes", "\\x00ff")), "090200ff");
  EXPECT_EQ(Hex(Read("timestamp", "2000-01-01 00:00:01")), "0a0840420f0000000000");
  EXPECT_EQ(Hex(Read("date", "1999-12-31")), "0b08ffffffffffffffff");
  EXPECT_EQ(Hex(Read("time", "00:00:00.000001")), "0c080100000000000000");
  EXPECT_EQ(Hex(Read("interval", "1 year 2 days 00:00:00.000003")),
            "0d100300000000000000020000000c000000");
  EXPECT_EQ(Hex(Read("uuid", "00112233-4455-6677-8899-AABBCCDDEEFF")),
            "0e1000112233445566778899aabbccddeeff");
  EXPECT_EQ(Hex(Read("json", "[ 1.0 ]")), "0f03" + Hex("[1]"));
  EXPECT_EQ(Hex(Read("number[]", "{7,NULL}")), "100702010200070000");
}

TEST(Value, NumbersCompareByValue) {
  EXPECT_EQ(Read("number", "7.000"), OfInteger(7));
  EXPECT_EQ(Read("number", "TRUE"), OfInteger(1));
  EXPECT_EQ(OfFloat(-0.0), OfInteger(0));
  EXPECT_EQ(OfFloat(0.1F), OfFloat(0.1));
  EXPECT_EQ(OfFloat(-99999999999.9999), Read("number", "-99999999999.9999"));
  EXPECT_EQ(OfFloat(1.00005), Read("number", "1.00005"));
  EXPECT_EQ(OfFloat(1e-300), Read("number", "1e-300"));
  EXPECT_EQ(OfFloat(1e22), Read("number", "10000000000000000000000"));
  EXPECT_EQ(OfFloat(std::nan("1")), OfFloat(-std::nan("2")));
  EXPECT_NE(OfFloat(0.1 + 0.2), OfFloat(0.3));
  EXPECT_NE(OfFloat(9007199254740992.0), OfInteger(9007199254740993));
  EXPECT_EQ(Shown(OfInteger(INT64_MIN)), "-9223372036854775808");
  EXPECT_EQ(Shown(Read("number", "-12e-5")), "-0.00012");
}

RC_GTEST_PROP(Value, ADoubleReadsBackToItsBits, (uint64_t bits)) {
  const auto value = std::bit_cast<double>(bits * 0x9e3779b97f4a7c15);
  RC_PRE(std::isfinite(value));
  RC_ASSERT(std::strtod(Shown(OfFloat(value)).c_str(), nullptr) == value);
}

template <typename Float>
void ExpectShortestDecimal(Float value) {
  if (!std::isfinite(value)) return;
  std::array<char, 32> text{};
  std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific);
  ASSERT_EQ(OfFloat(value), Read("number", text.data())) << text.data();
}

// Stored fingerprints rest on the digits that the standard library chooses.
TEST(Value, AFloatIsItsShortestDecimal) {
  std::mt19937_64 random(1);
  for (int power = -1074; power <= 1023; ++power) {
    const double wide = std::ldexp(1.0, power);
    const float narrow = std::ldexp(1.0F, power);
    for (const double each : {wide, std::nextafter(wide, 0.0), std::nextafter(wide, HUGE_VAL)})
      ExpectShortestDecimal(each);
    for (const float each :
         {narrow, std::nextafter(narrow, 0.F), std::nextafter(narrow, HUGE_VALF)})
      ExpectShortestDecimal(each);
    for (int i = 0; i < 4; ++i) {
      ExpectShortestDecimal(std::bit_cast<double>(random()));
      ExpectShortestDecimal(std::bit_cast<float>(static_cast<uint32_t>(random())));
    }
  }
}

// Those with few bits have exact decimals, of which some are midway between two shortest ones.
TEST(Value, ASingleFloatOfOrdinarySizeIsItsShortestDecimal) {
  std::mt19937 random(1);
  for (int power = -60; power <= 2; ++power) {
    for (int unused_bits = 0; unused_bits < 23; ++unused_bits) {
      for (int i = 0; i < 40; ++i) {
        const auto digits = static_cast<float>((random() >> 8 | 1 << 23) >> unused_bits);
        ExpectShortestDecimal(std::ldexp(i % 2 == 0 ? digits : -digits, power + unused_bits));
      }
    }
  }
}

RC_GTEST_PROP(Value, AnIntegerIsItsDecimalText, (int64_t value)) {
  RC_ASSERT(OfInteger(value) == Read("number", std::to_string(value)));
  RC_ASSERT(Shown(OfInteger(value)) == std::to_string(value));
}

RC_GTEST_PROP(Value, SortKeysFollowNumbers, (double left, double right)) {
  RC_ASSERT((SortKey(OfFloat(left)) < SortKey(OfFloat(right))) == (left < right));
}

RC_GTEST_PROP(Value, JoinedSortKeysFollowTuples, (const std::array<std::string, 4>& text)) {
  const auto joined = [&](size_t i) {
    return SortKey(Read("text", text[i])) + SortKey(Read("text", text[i + 1]));
  };
  RC_ASSERT((joined(0) < joined(2)) == (std::tie(text[0], text[1]) < std::tie(text[2], text[3])));
}

RC_GTEST_PROP(Value, AnyBytesCanBeShown, (uint8_t tag, const std::string& payload)) {
  const Value value{static_cast<Tag>(tag % 18), payload};
  RC_ASSERT(FormatValue(value).size() <= 8 * payload.size() + 2 * kMaxExponent);
}

TEST(Value, TimestampsAreInstants) {
  const std::string midnight = Read("timestamp", "2030-01-01");
  for (const char* text :
       {"2030-01-01T00:00:00Z", "2030-01-01 09:00:00+09", "2029-12-31 18:30-0530",
        "2030-01-01 00:00:00.000000000", "2030-01-01 01:00:00 +01:00"}) {
    EXPECT_EQ(Read("timestamp", text), midnight) << text;
  }
  EXPECT_EQ(Shown(Read("timestamp", "1969-12-31 23:59:59.25")), "1969-12-31T23:59:59.25Z");
  EXPECT_EQ(Shown(Read("timestamp", "-infinity")), "-infinity");
}

TEST(Value, TextThatDoesNotReadStaysText) {
  for (const auto& [type, text] : std::vector<std::pair<std::string, std::string>>{
           {"number", ""},
           {"number", "1 2"},
           {"number", "12,34,5"},
           {"number", "1e999999"},
           {"number", "0x10"},
           {"timestamp", "2030-01-01 00:00:00.0000001"},
           {"timestamp", "2030-01-01 25:00"},
           {"date", "2030-02-30"},
           {"date", "2030-01-01 00:01"},
           {"date", "13/13/2030"},
           {"uuid", "0011"},
           {"interval", "1 fortnight"},
           {"interval", "9999999999:00:00"},
           {"json", "{'a': 1}"},
           {"json", std::string("1\0x", 3)},
           {"json", std::string(600, '[') + std::string(600, ']')},
           {"number[]", "{1,x}"},
           {"number[]", "{1,2"}}) {
    EXPECT_EQ(Read(type, text), Read("text", text)) << type << " " << text;
  }
}

TEST(Value, TextWithTwoReadingsIsRefused) {
  ByteWriter out;
  EXPECT_EQ(ReasonOf(ReadAs({Kind::kDate}, {Tag::kText, "03/04/2030"}, out)),
            Reason::kAmbiguousValue);
  EXPECT_EQ(ReasonOf(ReadAs({Kind::kNumber}, {Tag::kText, "1,234"}, out)), Reason::kAmbiguousValue);
}

TEST(Value, JsonComparesByValue) {
  EXPECT_EQ(Read("json", R"({"b": [1.50, "\u00e9"], "a": {}})"),
            Read("json", R"({"a":{},"b":[15e-1,"é"]})"));
  EXPECT_NE(Read("json", "[1,2]"), Read("json", "[2,1]"));
  EXPECT_NE(Read("json", "1.00000000000000000001"), Read("json", "1"));
  EXPECT_NE(Read("json", R"({"a":1,"a":2})"), Read("json", R"({"a":2})"));
  EXPECT_NE(Read("json", R"(["a\",\"b"])"), Read("json", R"(["a","b"])"));
  EXPECT_NE(Read("json", "null"), Written(WriteNull));
}

// A document as someone might write it, and its canonical text.
struct Document {
  std::string written;
  std::string canonical;
};

Document RandomDocument(std::mt19937_64& random, int depth) {
  static const std::vector<Document> strings = {
      {R"("")", R"("")"},           {R"("a")", R"("a")"},         {R"("\u0061")", R"("a")"},
      {R"("a ")", R"("a ")"},       {R"("ab")", R"("ab")"},       {R"("\u00e9")", R"("é")"},
      {R"("\n,")", R"("\u000a,")"}, {R"("\"\\\/")", R"("\"\\/")"}};
  static const std::vector<Document> others = {{"null", "null"},
                                               {"true", "true"},
                                               {"-0.00", "0"},
                                               {"100", "100"},
                                               {"100.0", "100"},
                                               {"-0.50", "-0.5"},
                                               {"15E-1", "1.5"},
                                               {"1e20", "100000000000000000000"},
                                               {"1000000000000000000000", "1e21"},
                                               {"0.000000000000000000001", "1e-21"}};
  const uint64_t kind = random() % (depth > 0 ? 5 : 2);
  if (kind == 0) return strings[random() % strings.size()];
  if (kind == 1) return others[random() % others.size()];
  const bool is_object = kind > 2;
  std::vector<std::string> written;
  std::multimap<std::string, std::string> by_name;
  for (uint64_t items = random() % (depth == 1 ? 20 : 4); items > 0; --items) {
    const Document& name = strings[random() % strings.size()];
    const Document value = RandomDocument(random, depth - 1);
    written.push_back((is_object ? name.written + " : " : "") + value.written);
    const std::string label = is_object ? name.canonical + ":" : "";
    by_name.emplace(label, label + value.canonical);
  }
  std::vector<std::string> canonical;
  for (const auto& [label, item] : by_name) canonical.push_back(item);
  const char* const ends = is_object ? "{}" : "[]";
  return {fmt::format("{} {} {}", ends[0], fmt::join(written, ", "), ends[1]),
          fmt::format("{}{}{}", ends[0], fmt::join(canonical, ","), ends[1])};
}

RC_GTEST_PROP(Value, JsonHasOneSpelling, (uint64_t seed)) {
  std::mt19937_64 random(seed);
  const Document document = RandomDocument(random, 3);
  ByteWriter out;
  RC_ASSERT(!WriteJson(R"([{"cut":)" + document.written, out));
  RC_ASSERT(WriteJson(document.written, out));
  RC_ASSERT(std::string(FirstValue(out.view()).payload) == document.canonical);
}

TEST(Value, IntervalsKeepTheirPartsApart) {
  EXPECT_EQ(Read("interval", "1200000000 mons"), Read("interval", "100000000 years"));
  EXPECT_NE(Read("interval", "1 mon"), Read("interval", "30 days"));
  EXPECT_NE(Read("interval", "1 day"), Read("interval", "24:00:00"));
  EXPECT_EQ(Shown(Read("interval", "1 year -2 days +100:00:01")), "12 mons -2 days 100:00:01");
}

}  // namespace
}  // namespace reckon
