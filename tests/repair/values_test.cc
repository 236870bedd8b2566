// Which values a repair writes, and how far it moves sequences.
#include "common/repair/row_translator.h"
#include "common/repair/sequences.h"
#include "common/repair/stored_form.h"
#include "tests/repair/model_table.h"

namespace reckon::repair {
namespace {

const Column kId{"id", {Kind::kNumber}};

// A row (1, value) as a repair reads it: its stored values, and then its verbatim ones.
std::string ReadRow(Type type, Value verbatim) {
  const std::string stored = Written([&](ByteWriter& out) { WriteAsStored(type, verbatim, out); });
  return Encode({1}) + stored + Encode({1}) + JoinValues({&verbatim, 1});
}

// What the target's second column is given for the source's value, or why it is given nothing.
std::string Inserted(const TargetTable& target, Value verbatim) {
  const absl::StatusOr<std::string> row =
      RowTranslator(target.plan.layout, target)
          .Translate(ReadRow(target.columns()[1].type, verbatim), "");
  return row.ok() ? Parameter::Of(SplitValues(*row)[1]).text : MessageOf(row.status());
}

constexpr const char* kInexact = "column \"v\" cannot hold the source's value exactly";

TEST(RowTranslator, KeepsTheSourcesSpellingOfANumber) {
  EXPECT_EQ(Inserted(TableOfNumbers("t", {"id", "v"}), {kNumeral, "2.50"}), "2.50");
}

TEST(RowTranslator, RefusesANumberThatTheColumnWouldRoundOrCannotReach) {
  TargetTable table = TableOfNumbers("t", {"id", "v"});
  table.writable.columns[1].SetDigits(/*digits=*/4, /*scale=*/2);
  EXPECT_EQ(Inserted(table, {kNumeral, "-99.99"}), "-99.99");
  for (const char* number : {"1.005", "100", "NaN"})
    EXPECT_EQ(Inserted(table, {kNumeral, number}), kInexact) << number;
}

TEST(RowTranslator, CountsTheLengthOfTextInCharacters) {
  TargetTable table = TableOf("t", {kId, {"v"}});
  table.writable.columns[1].max_length = 2;
  EXPECT_EQ(Inserted(table, {Tag::kText, "éé"}), "éé");
  EXPECT_EQ(Inserted(table, {Tag::kText, "abc"}), kInexact);
}

TEST(RowTranslator, RefusesNullWhereTheColumnTakesNone) {
  TargetTable table = TableOfNumbers("t", {"id", "v"});
  table.writable.columns[1].nullable = false;
  EXPECT_EQ(Inserted(table, {}), kInexact);
}

TEST(RowTranslator, RefusesMembersThatASetWouldReorder) {
  TargetTable table = TableOf("t", {kId, {.name = "v", .form = Form::kSet}});
  table.writable.columns[1].members = {"a", "b"};
  EXPECT_EQ(Inserted(table, {Tag::kText, "a,b"}), "a,b");
  EXPECT_EQ(Inserted(table, {Tag::kText, "b,a"}), kInexact);
}

TEST(RowTranslator, LeavesExcludedColumnsAsTheyAreOrToTheirDefaults) {
  const TargetTable table =
      TableOf("t", {kId, {"v", {Kind::kNumber}}, {"note", {Kind::kNumber}}}, {.exclude = {"note"}});
  const RowTranslator translator(table.plan.layout, table);
  const std::string source = Encode({1, 2, 1, 2});
  const Value two{kNumeral, "2"};
  EXPECT_EQ(Must(translator.Translate(source, Encode({1, 3, 1, 3, 9}))),
            Encode({1}) + JoinValues({&two, 1}) + Encode({9}));
  EXPECT_EQ(SplitValues(Must(translator.Translate(source, "")))[2].tag, kUnset);
}

TEST(RowTranslator, HasNothingToWriteIfOnlyAGeneratedColumnDiffers) {
  TargetTable table = TableOfNumbers("t", {"id", "v"});
  table.writable.columns[1].generated = true;
  EXPECT_THAT(Outcome(RowTranslator(table.plan.layout, table)
                          .Translate(Encode({1, 2, 1, 2}), Encode({1, 3, 1, 3}))),
              HasSubstr("only generated columns differ"));
}

// The keys that a sequence on `id` is moved past, once rows with these keys are inserted.
std::vector<int64_t> MovedPast(FillingSequence sequence, const std::vector<int64_t>& keys) {
  TargetTable table = TableOfNumbers("t", {"id"});
  table.writable.sequences = {std::move(sequence)};
  SequenceMoves moves;
  for (const int64_t key : keys) moves.Add({.table = &table, .after = Encode({key})});
  std::vector<int64_t> past;
  for (const SequenceMove& move : moves.List()) past.push_back(move.past);
  return past;
}

TEST(SequenceMoves, PassTheFurthestKeyInTheSequencesOwnDirection) {
  EXPECT_THAT(MovedPast({.name = "s"}, {3, 9, -4}), ElementsAre(9));
  EXPECT_THAT(MovedPast({.name = "s", .increment = -1, .last = INT64_MIN}, {3, 9, -4}),
              ElementsAre(-4));
}

TEST(SequenceMoves, NeverUseASequenceUp) {
  EXPECT_THAT(MovedPast({.name = "s"}, {INT64_MAX}), IsEmpty());
  EXPECT_THAT(MovedPast({.name = "s", .increment = 10, .last = 100}, {5, 95}), ElementsAre(5));
}

}  // namespace
}  // namespace reckon::repair
