#include "common/base/text.h"
#include "common/net/address.h"
#include "common/row/format.h"
#include "common/source/csv/header.h"
#include "common/source/csv/records.h"
#include "common/source/csv/row_parser.h"
#include "common/source/mysql/url.h"
#include "common/source/password_file.h"
#include "common/source/postgres/binary.h"
#include "common/source/postgres/connection.h"
#include "common/source/postgres/pgoutput.h"
#include "tests/fuzz/target.h"

namespace reckon::fuzz {
namespace {

using postgres::Format;

std::string Unhex(std::string hex) {
  std::erase(hex, ' ');
  return FromHex(hex).value();
}

// A sized list of formats, each with its top bit set for an array, and then tuples.
void RunCopy(std::string_view input) {
  constexpr int kFormats = static_cast<int>(Format::kJsonb) + 1;
  ByteReader in(input);
  std::vector<postgres::FieldFormat> formats;
  for (const char byte : in.Sized())
    formats.push_back({static_cast<Format>((byte & 0x7F) % kFormats), (byte & 0x80) != 0});
  RowBatch rows;
  if (!DecodeCopyTuples(formats, in.rest(), rows).ok()) return;
  for (size_t i = 0; i < rows.size(); ++i) {
    ByteReader row(rows[i]);
    for (size_t column = 0; column < formats.size(); ++column) FormatValue(ReadValue(row));
    Require(row.ok() && row.empty(), "a row has one value for each column");
  }
}

Seeds CopySeeds() {
  return {
      Unhex("04 00010203 0004 00000001 01 00000002 0007 ffffffff 00000008 8000000000000000 ffff"),
      Unhex("02 0405 0002 00000004 3fc00000 00000008 7ff8000000000000"),
      Unhex("02 0606 0002 0000000c 0002 0000 4000 0002 000c 1388"
            "00000012 0005 0004 0000 0000 0001 0002 0003 0004 270f"),
      Unhex("03 070809 0003 00000002 6869 00000003 612020 00000001 00"),
      Unhex("04 0a0b0c0d 0004 00000008 0003618a4f1c2000 00000004 7fffffff"
            "00000008 00000007d2b75000 00000010 00000000000f4240 00000002 ffffffff"),
      Unhex("03 0e0f10 0003 00000010 00112233445566778899aabbccddeeff"
            "00000007 7b2261223a317d 00000004 015b315d"),
      Unhex("01 82 0001 00000028 00000002 00000001 00000017 00000001 00000000 00000002 00000001"
            "00000004 00000009 ffffffff")};
}

void RunPgoutput(std::string_view input) {
  const absl::StatusOr<postgres::StreamMessage> message = postgres::ParseStreamMessage(input);
  const auto* change = message.ok() ? std::get_if<postgres::RowChange>(&*message) : nullptr;
  if (change == nullptr) return;
  size_t bytes = 0;
  for (const auto* fields : {&change->before, &change->after}) {
    for (const postgres::Field& field : *fields) {
      Require(input.find(field.bytes) != std::string_view::npos, "a field is part of its message");
      bytes += 1 + field.bytes.size();
    }
  }
  Require(bytes < input.size(), "a message holds no more fields than bytes");
}

Seeds PgoutputSeeds() {
  const auto data = [](const char* hex) { return "w" + std::string(24, '\1') + Unhex(hex); };
  return {"k" + std::string(17, '\1'),
          data("42 0000000000000100 0000000000000000 000002bc"),
          data("43 00 0000000000000100 0000000000000130 0000000000000000"),
          data("4f 0000000000000100 70675f3100"),
          data("52 00004000 7000 7400 64 0002 01 696400 00000017ffffffff 00 7600 00000019ffffffff"),
          data("55 00004000 4b 0002 62 00000004 00000001 6e 4e 0002 74 00000001 32 75"),
          data("54 00000002 00 00004000 00004001")};
}

// Appends each record's cells, and says whether the text was well-formed.
bool ReadRecords(std::string_view text, csv::Dialect dialect, std::vector<std::string>& out) {
  std::vector<csv::Cell> cells;
  std::string scratch;
  for (csv::RecordReader reader(text, dialect); !reader.done();) {
    const size_t before = reader.offset();
    if (!reader.Read(cells).ok()) return false;
    Require(reader.offset() > before, "a record takes up some text");
    for (const csv::Cell cell : cells)
      out.push_back((cell.quoted ? "quoted " : "plain ") +
                    std::string(Content(cell, "\r\n", scratch)));
    out.emplace_back("end");
  }
  return true;
}

// The first byte is the size of each read.
void RunCsv(std::string_view input) {
  ByteReader in(input);
  const size_t step = 1 + in.Fixed<uint8_t>() % 32;
  const std::string_view text = in.rest();
  const std::vector<std::string> wanted(step % 2, "id");
  constexpr std::array kEscapes = {Escape::kBackslash, Escape::kUnknown, Escape::kUnknown,
                                   Escape::kNone, Escape::kQuote};
  const ReadOptions reading{.header_columns = wanted,
                            .escape = kEscapes[step % kEscapes.size()],
                            .against_file = step % 3 == 0};
  const absl::StatusOr<csv::Header> header = csv::FindHeader(text, reading);
  Require(!header.ok() || (header->end <= text.size() && !header->schema.columns.empty()),
          "a header lies within the text, and has columns");
  const csv::Dialect dialect = header.ok() ? header->dialect : csv::Dialect();

  std::vector<std::string> in_chunks;
  uint64_t lines = 0;
  bool well_formed = true;
  for (size_t start = 0, end = step; well_formed && start < text.size(); end += step) {
    std::string_view chunk = text.substr(start, end - start);
    if (end < text.size()) chunk = chunk.substr(0, csv::WholeRecordBytes(chunk, dialect));
    well_formed = ReadRecords(chunk, dialect, in_chunks);
    lines += csv::CountLineEnds(chunk);
    start += chunk.size();
  }
  std::vector<std::string> at_once;
  Require(ReadRecords(text, dialect, at_once) == well_formed && at_once == in_chunks,
          "chunks hold the same records as the whole");
  Require(!well_formed || lines == csv::CountLineEnds(text), "chunks hold the same lines");

  if (!header.ok()) return;
  const absl::StatusOr<Layout> layout = Layout::Make(header->schema, {.key = wanted});
  if (!layout.ok()) return;
  const auto rows =
      csv::RowParser(*header, text.substr(header->end), {TableView{{}, reading}, *layout}, nullptr)
          .Parse(text.substr(header->end), 1);
  for (size_t i = 0; rows.ok() && i < rows->size(); ++i)
    Require(SplitValues((*rows)[i]).size() == header->schema.columns.size(),
            "a row has each column");
}

Seeds CsvSeeds() {
  return {"\2id,name\n1,\"a \"\"b\"\"\n,c\"\n2,5\" disk\n",
          "\5Title\r\n\r\n\"id\" ; \"n\";\r\n1;\"x\r\ny\"  ;\r\n",
          "\4id\tv\r1\t\"\"\r2\t\"\r\"",
          "\4id\tv\n1\t\\N\n2\ta\\\\\\\nb\\t\n",
          "\1,id,v\n0,1,a\n1,2,\n",
          "\2id|v\n1|\"a|b\"\n2|C:\\temp\n"};
}

// Each parser only reads the text: nothing here opens a file or a connection.
void RunUrl(std::string_view input) {
  const std::string text(input);
  const auto keeps_secret = [](const absl::Status& status) {
    return MessageOf(status).find("hunter2") == std::string::npos;
  };
  Require(keeps_secret(mysql::Url::Parse("mysql://" + text).status()) &&
              keeps_secret(postgres::CheckUrl("postgresql://" + text)),
          "a refusal does not quote the URL");

  const UrlAndPasswordFile split = SplitPasswordFile(text);
  Require(text.starts_with(split.url) && text.ends_with(split.path), "a split keeps both ends");
  const bool is_parameter =
      split.url == text || text[split.url.size()] == '?' || text[split.url.size()] == '&';
  Require(is_parameter, "only a whole parameter names a password file");
  if (split.url == text) {
    const UrlAndPasswordFile again = SplitPasswordFile(WithPasswordFile(text, "a?b&c"));
    Require(again.url == text && again.path == "a?b&c", "a password file comes off as it went on");
  }

  if (const absl::StatusOr<Address> address = Address::Parse(text, "/run"); address.ok()) {
    const absl::StatusOr<Address> again = Address::Parse(address->text(), "/elsewhere");
    Require(again.ok() && again->text() == address->text(), "an address reads back");
  }
}

Seeds UrlSeeds() {
  return {"me:hunter2@localhost:3306/shop?ssl-mode=required&socket=%2Frun%2Fs",
          "me:hunter2@[::1]:5432/shop?sslmode=require&password_file=secret",
          "/shop?application_name=my_password_file=x",
          "[::1]:7400",
          "localhost:7400",
          "unix:../reckon.sock"};
}

}  // namespace

std::vector<Target> SourceTargets() {
  return {{"copy", RunCopy, CopySeeds},
          {"pgoutput", RunPgoutput, PgoutputSeeds},
          {"csv", RunCsv, CsvSeeds},
          {"url", RunUrl, UrlSeeds}};
}

}  // namespace reckon::fuzz
