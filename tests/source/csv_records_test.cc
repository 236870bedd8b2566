#include <absl/strings/str_replace.h>
#include <hwy/targets.h>

#include "common/source/csv/marks.h"
#include "common/source/csv/records.h"
#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon::csv {
namespace {

using Record = std::vector<std::string>;

std::string RandomText(size_t size, std::string_view alphabet, std::mt19937_64& random) {
  std::string text;
  while (text.size() < size) text += alphabet[random() % alphabet.size()];
  return text;
}

TEST(CsvMarks, EveryInstructionSetFindsEachMarkAndTheEnd) {
  std::mt19937_64 random(1);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (size_t size = 0; size < 200; ++size) {
      const std::string text = RandomText(size, "abcd\xe1xyz", random);
      const std::vector<uint64_t> words = FindMarks(text, {'a', 'b', 'c', 'd'});
      MarkCursor marks(words);
      for (size_t at = 0; (at = text.find_first_of("abcd", at)) != std::string::npos; ++at)
        ASSERT_EQ(marks.Next(), at) << hwy::TargetName(target);
      ASSERT_EQ(marks.Next(), size) << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(CsvMarks, EveryInstructionSetCountsCrLfAsOneLineEnd) {
  std::mt19937_64 random(1);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (size_t size = 0; size < 200; ++size) {
      const std::string text = RandomText(size, "a\r\n", random);
      const std::string with_lf = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
      ASSERT_EQ(CountLineEnds(text), std::ranges::count(with_lf, '\n')) << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

RC_GTEST_PROP(CsvRecords, ReadBackAsWritten, (uint64_t seed)) {
  std::mt19937_64 random(seed);
  const std::string line_end = *rc::gen::element("\n", "\r\n", "\r");
  std::vector<Record> written(1 + random() % 20, Record(2 + random() % 3));
  std::string text;
  for (Record& record : written) {
    for (std::string& cell : record) {
      const bool quoted = random() % 2 == 0;
      cell = RandomText(random() % 70, quoted ? "ab ,\"\r\n" : "ab \"", random);
      if (!quoted && cell.starts_with('"')) cell[0] = 'a';
      text += quoted ? '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"' : cell;
      text += &cell == &record.back() ? line_end : ",";
    }
  }
  RC_ASSERT(WholeRecordBytes(text + "\"open" + line_end, Dialect()) == text.size());
  if (*rc::gen::arbitrary<bool>()) text.resize(text.size() - line_end.size());

  std::vector<Record> read;
  std::vector<Cell> cells;
  std::string scratch;
  for (RecordReader reader(text, Dialect()); !reader.done();) {
    Must(reader.Read(cells));
    Record& record = read.emplace_back();
    for (const Cell cell : cells) record.emplace_back(Content(cell, "", scratch));
  }
  RC_ASSERT(read == written);
}

TEST(CsvRecords, EachStartOfATextIsCutAfterItsLastWholeRecord) {
  // Before the last quote of a start comes in turn: nothing, text, a line end, a delimiter, a
  // quote.
  const std::vector<std::string> records = {"\"a\nb\",c\n",  "5\" disk,\"\n\"\n",
                                            "\"x\ny,\",z\n", "d,\"e\"\"\nf\"\"\"\n",
                                            "\"\",g\n",      "h\n"};
  std::string text;
  for (const std::string& record : records) {
    const size_t whole = text.size();
    for (const char next : record) {
      EXPECT_EQ(WholeRecordBytes(text, Dialect()), whole) << text;
      text += next;
    }
  }
  EXPECT_EQ(WholeRecordBytes(text, Dialect()), text.size());
}

TEST(CsvRecords, InBareTextOnlyTheDelimiterAndLfHaveAMeaning) {
  const Dialect bare{.delimiter = '|', .is_bare = true};
  constexpr std::string_view kRecord = "\"a|b\r\\|\\\n";
  const std::string text = std::string(kRecord) + "c\r";
  EXPECT_EQ(WholeRecordBytes(text, bare), kRecord.size());
  std::vector<Cell> cells;
  Must(RecordReader(text, bare).Read(cells));
  std::string scratch;
  Record read;
  for (const Cell& cell : cells) read.emplace_back(Content(cell, "", scratch));
  EXPECT_EQ(read, (Record{"\"a", "b\r\\", "\\"}));
}

TEST(CsvRecords, OnlySpacesMayFollowAClosingQuote) {
  std::vector<Cell> cells;
  for (const char* text : {R"("a"  ,b)", R"("a" )", "\"a\" \r\n"})
    EXPECT_TRUE(RecordReader(text, Dialect()).Read(cells).ok()) << text;
  for (const char* text : {R"("a"b,c)", R"("a" b)", R"("a" "b")", R"("a" ")"}) {
    EXPECT_THAT(Outcome(RecordReader(text, Dialect()).Read(cells)),
                HasSubstr("text follows a closing quote"));
  }
}

}  // namespace
}  // namespace reckon::csv
