#include "common/row/format.h"
#include "common/source/mysql/stream/cascades.h"
#include "common/source/mysql/stream/log_decoder.h"
#include "common/source/mysql/stream/open_transactions.h"
#include "common/source/mysql/stream/statement_text.h"
#include "tests/fuzz/target.h"
#include "tests/support/binlog_events.h"
#include "tests/support/binlog_tables.h"

namespace reckon::fuzz {
namespace {

using namespace mysql;

// Reads each field as if its column had each meaning.
void ReadFields(std::span<const Field> fields) {
  LoggedColumn column{.labels = {"x", "", "é"}};
  for (const Field& field : fields) {
    for (int meaning = 0; meaning <= static_cast<int>(LoggedColumn::Meaning::kUuid); ++meaning) {
      column.meaning = static_cast<LoggedColumn::Meaning>(meaning);
      ByteWriter out;
      const bool is_written = WriteField(column, field, out);
      ByteReader value(out.view());
      if (is_written) FormatValue(ReadValue(value));
      Require(value.ok() && value.empty(), "a field gives one value, or nothing");
    }
  }
}

void ReadRows(const Rows& rows) {
  const auto visit = [&](const RowImages& images) {
    const size_t columns = rows.table->types.size();
    Require(images.before.size() == (rows.operation == Operation::kInsert ? 0 : columns) &&
                images.after.size() == (rows.operation == Operation::kDelete ? 0 : columns),
            "an image has a field for each column");
    ReadFields(images.before);
    ReadFields(images.after);
    return absl::OkStatus();
  };
  RowSplitter().Split(rows, visit).IgnoreError();
  static const KeyReader& keys = *new KeyReader(*KeysOf(TableT()));
  KeyReader(keys).Read(rows, [](const RowChange&) { return absl::OkStatus(); }).IgnoreError();
}

// Each event is its type and its sized body, so that a change need not also fit a header.
void RunBinlog(std::string_view input) {
  LogDecoder().Feed(input).IgnoreError();
  LogDecoder decoder;
  bool in_transaction = false;
  for (ByteReader in(input); !in.empty();) {
    const auto type = in.Fixed<EventType>();
    const std::string event = Framed({type, std::string(in.Sized())}, 0, /*with_checksum=*/false);
    if (!decoder.Feed(event).ok()) return;
    while (true) {
      const absl::StatusOr<std::optional<LogEntry>> next = decoder.Next();
      if (!next.ok()) return;
      if (!*next) break;
      const LogEntry& entry = **next;
      Require(std::holds_alternative<Begin>(entry) != in_transaction,
              "every entry is within one transaction");
      in_transaction = !std::holds_alternative<End>(entry);
      if (const auto* rows = std::get_if<Rows>(&entry)) ReadRows(*rows);
    }
    Require(decoder.in_transaction() == in_transaction, "the decoder knows where it is");
  }
}

Seeds BinlogSeeds() {
  Seeds seeds;
  for (const Events& events :
       {RowOfManyTypes(), MysqlCompressedInserts(), MysqlPartialUpdate(), MariadbCompressedWrites(),
        MariadbXaPrepare(), MariadbXaDecision("COMMIT"),
        Events{RotateEvent("log.000002", 4), QueryEvent("DROP TABLE t")}}) {
    ByteWriter out;
    for (const Event& event : events) {
      out.Fixed(event.type);
      out.Sized(event.body);
    }
    seeds.emplace_back(out.view());
  }
  return seeds;
}

void RunServerText(std::string_view input) {
  VerbOf(input);
  XidIn(input);
  MayName({LoggedStatement::Kind::kWrite, "db", input}, {"db", "t"});
  for (const CascadingParent& parent : ParseCascadingParents("db", input))
    Require(parent.on_delete || !parent.on_update.empty(), "a listed parent cascades");
  const InnodbWriters writers = ParseInnodbStatus(input).value_or(InnodbWriters());
  Require(std::ranges::includes(writers.open, writers.prepared), "a prepared writer is open");
}

Seeds ServerTextSeeds() {
  return {"/* a */ /*!80000 update */ db.`t``` set v = 'it''s \\' -- ' # b\n-- c\n\"t\"",
          "XA COMMIT X'61',X'',1",
          "FOREIGN KEY (`a`) REFERENCES `d`.`p` (`x`, `y`) ON DELETE SET NULL ON UPDATE CASCADE",
          "\n---TRANSACTION 115, ACTIVE (PREPARED) 0 sec\n---TRANSACTION (0x7f), not started\n"};
}

}  // namespace

std::vector<Target> BinlogTargets() {
  return {{"binlog", RunBinlog, BinlogSeeds}, {"mysql_text", RunServerText, ServerTextSeeds}};
}

}  // namespace reckon::fuzz
