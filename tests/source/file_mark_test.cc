#include <filesystem>
#include <fstream>

#include "common/source/engine.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

namespace fs = std::filesystem;

TEST(WriteMark, OfSqliteShowsACopyThatKeepsTheTimeAndTheSize) {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "t.db";
  const fs::path copy = folder.path() / "copy";
  // The header of an empty database: its page size, file format, and fractions of a page.
  std::string page("SQLite format 3\0\2\0\1\1\0\x40\x20\x20", 24);
  page.resize(512);
  std::ofstream(file) << page;
  const auto database = Must(OpenDatabase("sqlite:" + file.string()));
  const auto mark = [&] { return Must(database->ReadPosition({}, {})).write_mark(); };
  const std::string before = mark();
  EXPECT_EQ(mark(), before);

  fs::copy(file, copy);
  fs::last_write_time(copy, fs::last_write_time(file));
  fs::rename(copy, file);
  EXPECT_NE(mark(), before);
}

}  // namespace
}  // namespace reckon
