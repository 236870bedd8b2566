#include "common/row/conversion.h"

#include "common/row/format.h"
#include "common/row/layout.h"
#include "common/row/read_as.h"
#include "common/row/respelling.h"
#include "common/row/stored_keys.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using testing::ElementsAre;

std::string Encoded(Kind kind, std::string_view text) {
  ByteWriter out;
  Must(ReadAs({kind}, {Tag::kText, text}, out));
  return std::string(out.view());
}

std::vector<Column> EverySortOfColumn() {
  std::vector<Column> columns;
  for (int kind = 0; kind <= static_cast<int>(Kind::kJson); ++kind) {
    for (const bool array : {false, true})
      columns.push_back({"v", {static_cast<Kind>(kind), array}});
  }
  for (int each = 1; each <= static_cast<int>(Form::kTypedJson); ++each) {
    const auto form = static_cast<Form>(each);
    Kind kind = form < Form::kBits ? Kind::kText : Kind::kNumber;
    if (form >= Form::kGeometry) kind = form == Form::kTypedJson ? Kind::kJson : Kind::kBytes;
    columns.push_back({.name = "v", .type = {kind}, .form = form});
  }
  return columns;
}

bool AreComparable(const Column& one, const Column& other, Rules rules) {
  rules = AgreeOnRules({{one}}, {{other}}, rules);
  return Must(Layout::Make({{one}}, rules)).schema().Id() ==
         Must(Layout::Make({{other}}, rules)).schema().Id();
}

TEST(Conversion, EveryPairIsComparableOrHasAWayOutThatWorks) {
  for (const Column& one : EverySortOfColumn()) {
    for (const Column& other : EverySortOfColumn()) {
      SCOPED_TRACE(StoredAs(one) + " and " + StoredAs(other));
      const bool comparable = AreComparable(one, other, {});
      EXPECT_EQ(comparable, AreComparable(other, one, {}));
      EXPECT_EQ(comparable, one.type == other.type || AgreeOnModel(one, other));
      const std::optional<Type> type = CommonType(one, other);
      EXPECT_TRUE(type && AreComparable(one, other, {.types = {{"v", *type}}}));
    }
  }
}

TEST(Conversion, StateIsKeptOnlyWhereNothingDecidesItsMeaningButTheSchema) {
  const Rules as_number{.types = {{"v", {Kind::kNumber}}}};
  const Layout plain = Must(Layout::Make({{{"v", {Kind::kNumber}}}}, as_number));
  EXPECT_EQ(plain.StateId(), plain.schema().Id());
  std::set<std::string> ids = {plain.StateId()};
  for (const Column& column :
       {Column{.name = "v", .form = Form::kDeclared}, Column{.name = "v", .form = Form::kBitString},
        Column{.name = "v", .type = {Kind::kNumber}, .money_decimals = 0}}) {
    const Layout layout = Must(Layout::Make({{column}}, as_number));
    EXPECT_EQ(layout.schema().Id(), plain.schema().Id());
    EXPECT_TRUE(ids.insert(layout.StateId()).second);
  }
}

TEST(Conversion, AVectorIsItsFloats) {
  const Schema packed{{{.name = "v", .type = {Kind::kBytes}, .form = Form::kVector}}};
  const Schema printed{{{.name = "v", .form = Form::kPrintedVector}}};
  const Rules rules = AgreeOnRules(packed, printed, {});
  const std::string bytes = Encoded(Kind::kBytes, "\\x0000803fcdcccc3d");
  for (const auto& [schema, stored] :
       {std::pair(packed, bytes), {printed, Encoded(Kind::kText, "[1,0.1]")}}) {
    const Layout layout = Must(Layout::Make(schema, rules));
    ByteWriter read;
    Must(layout.Convert(stored, read));
    EXPECT_EQ(FormatValue(FirstValue(read.view())), "{1,0.1}");
    ByteWriter written;
    EXPECT_TRUE(layout.WriteBack(0, FirstValue(read.view()), {}, written));
    EXPECT_EQ(written.view(), stored);
  }
}

TEST(Conversion, AValueIsSpelledLikeAnother) {
  const auto spelled = [](Kind kind, std::string_view text, std::string_view like) {
    return SpellLike(FirstValue(Encoded(kind, text)), like, {});
  };
  EXPECT_EQ(spelled(Kind::kNumber, "1", "NO"), "YES");
  EXPECT_EQ(spelled(Kind::kNumber, "2", "NO"), "2");
  EXPECT_EQ(spelled(Kind::kNumber, "2", "1.50"), "2.00");
  EXPECT_EQ(spelled(Kind::kNumber, "2.5", "100"), "2.5");
  EXPECT_EQ(spelled(Kind::kDate, "2031-04-25", "12/24/2030"), "04/25/2031");
  EXPECT_EQ(spelled(Kind::kDate, "2031-04-25", "2030-12-24 00:00:00"), "2031-04-25 00:00:00");
  EXPECT_EQ(spelled(Kind::kTimestamp, "2031-04-25 23:00", "2030-12-24T01:02:03.400+02:00"),
            "2031-04-26T01:00:00.000+02:00");
  EXPECT_EQ(spelled(Kind::kTimestamp, "2031-04-25 23:00", ""), "2031-04-25 23:00:00");
}

TEST(Conversion, AKeyThatNoScanSawIsSoughtAsItWouldBeStored) {
  const Layout layout = Must(Layout::Make({{{.name = "k", .form = Form::kDeclared}}, {0}},
                                          {.types = {{"k", {Kind::kUuid}}}}));
  const std::string hex(32, 'A');
  EXPECT_THAT(LikelyStoredKeys(layout, Encoded(Kind::kUuid, hex),
                               Encoded(Kind::kText, std::string(32, 'B'))),
              ElementsAre(Encoded(Kind::kText, "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
                          Encoded(Kind::kText, hex)));
}

}  // namespace
}  // namespace reckon
