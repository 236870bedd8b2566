#include "common/source/mysql/stream/log_decoder.h"

#include <fmt/format.h>
#include <zstd.h>

#include "common/row/format.h"
#include "common/source/mysql/log_offset.h"
#include "common/source/mysql/stream/gtid_events.h"
#include "tests/support/binlog_events.h"
#include "tests/support/binlog_tables.h"
#include "tests/support/testing.h"

namespace reckon::mysql {
namespace {

using enum EventType;
using Lines = std::vector<std::string>;

std::string Spelled(std::string_view key) {
  Lines values;
  for (const Value value : SplitValues(key)) values.push_back(FormatValue(value));
  return fmt::format("{}", fmt::join(values, "|"));
}

// Feeds a decoder as a server would, and describes what comes out.
class Log {
 public:
  explicit Log(uint64_t place = 4, KeyReader keys = Must(KeysOf(TableT())))
      : keys_(std::move(keys)), place_(place) {
    Feed(Framed(RotateEvent("log.000007", place), 0, /*with_checksum=*/false));
    Feed(Framed({kFormatDescription, std::string(60, '\1')}, 0, /*with_checksum=*/true));
  }

  Lines Write(const Events& events) {
    for (const Event& event : events) {
      place_ += Framed(event, 0, /*with_checksum=*/true).size();
      Feed(Framed(event, static_cast<uint32_t>(place_), /*with_checksum=*/true));
    }
    return std::exchange(lines_, {});
  }

  void Feed(const std::string& event) {
    Must(decoder_.Feed(event));
    while (const std::optional<LogEntry> entry = Must(decoder_.Next()))
      std::visit([this](const auto& each) { Note(each); }, *entry);
  }

  void Skip(uint64_t bytes) { place_ += bytes; }
  uint64_t place() const { return place_; }
  std::string position() const { return FormatLogOffset("log.", decoder_.offset()); }
  const Begin& last_begin() const { return begin_; }
  LogDecoder& decoder() { return decoder_; }

 private:
  void Note(const Begin& begin) { lines_.push_back("begin " + (begin_ = begin).gtid); }
  void Note(const WriteLock& /*lock*/) {}
  void Note(const Rows& rows) {
    Must(keys_.Read(rows, [&](const RowChange& change) {
      lines_.push_back(Spelled(change.key_before) + ">" + Spelled(change.key_after) +
                       (rows.is_xa ? " xa" : ""));
      return absl::OkStatus();
    }));
  }
  void Note(const LoggedStatement& statement) {
    const Lines kinds = {"write", "definition", "partial rollback", "unknown"};
    lines_.push_back(
        fmt::format("{}: {}", kinds[static_cast<int>(statement.kind)], statement.text));
  }
  void Note(const End& end) {
    lines_.push_back(Lines{"commit", "rollback", "prepare"}[static_cast<int>(end.outcome)] +
                     (end.xid.empty() ? "" : " " + end.xid));
  }

  LogDecoder decoder_;
  KeyReader keys_;
  uint64_t place_;
  Begin begin_;
  Lines lines_;
};

constexpr const char* kBegin = "begin a9ec3047-05bf-11f2-9360-02fc00000001:4";

TEST(BinlogDecoder, ReadsAKeyOfEachType) {
  Log log(4, Must(KeysOf(TableK(), 15)));
  EXPECT_THAT(log.Write(RowOfManyTypes()),
              ElementsAre(kBegin,
                          ">-2|16777215|-123456789012.0000000345|2024-02-29|-838:00:01.25|"
                          "1999-12-31T23:59:58.000001Z|2038-01-19T03:14:07.5Z|2155|2049|é|"
                          "\\x610000|y|p,r|0.5|NULL",
                          "commit"));
  EXPECT_EQ(absl::ToUnixSeconds(log.last_begin().commit_time), 1798793116);
}

TEST(BinlogDecoder, RefusesAKeyThatItCannotRead) {
  EXPECT_THAT(Outcome(KeysOf(TableK(), 16)), HasSubstr("incompatible: the key's column \"p\""));
  LoggedTable altered = TableT();
  altered.columns[0].meaning = LoggedColumn::Meaning::kUtf8;
  EXPECT_ANY_THROW(Log(4, Must(KeysOf(altered))).Write(MysqlPartialUpdate()));
  altered = TableT();
  altered.columns.push_back({"added"});
  EXPECT_ANY_THROW(Log(4, Must(KeysOf(altered))).Write(MysqlPartialUpdate()));
}

TEST(BinlogDecoder, ReadsCompressedTransactionsAndTaggedGtids) {
  Log log;
  EXPECT_THAT(
      log.Write(MysqlCompressedInserts()),
      ElementsAre("begin a9ec3047-05bf-11f2-9360-02fc00000001:blue:1", ">1", ">2", "commit"));
  EXPECT_EQ(absl::ToUnixSeconds(log.last_begin().commit_time), 1798793116);
  EXPECT_EQ(log.position(), fmt::format("log.000007:{}", log.place()));
  EXPECT_THAT(log.Write(MariadbCompressedWrites()),
              ElementsAre("begin 0-7-5", ">1", ">2", "commit", "begin 0-7-8",
                          "definition: truncate table t", "commit"));
}

TEST(BinlogDecoder, ExpandsACompressedTransactionPieceByPiece) {
  const Events plain = MysqlPartialUpdate();
  std::string inner = Framed(plain[1], 0, false) + Framed(plain[2], 0, false);
  for (int i = 0; i < 1000; ++i) inner += Framed(plain[3], 0, false);
  const auto payload = [](const std::string& events) {
    std::string packed(ZSTD_compressBound(events.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), events.data(), events.size(), 1));
    return Event{kTransactionPayload, FromHex("02010000").value() + packed};
  };
  EXPECT_EQ(Log().Write({MysqlGtid(), payload(inner + Framed(Commit(), 0, false))}).size(), 1002);
  EXPECT_ANY_THROW(Log().Write({MysqlGtid(), payload(inner)}));
}

TEST(BinlogDecoder, TakesWhatAMinimalImageLacksFromTheOneBefore) {
  Events events = MysqlPartialUpdate();
  EXPECT_THAT(Log().Write(events), ElementsAre(kBegin, "1>3", "commit"));
  events[3] = HexEvent(kUpdate, "6c000000000001000200020102000500000001");
  EXPECT_THAT(Log().Write(events), ElementsAre(kBegin, "5>5", "commit"));
  // A row of default values, whose key is not in the log at all.
  events[3] = HexEvent(kInsert, "6c0000000000010002000200");
  EXPECT_ANY_THROW(Log().Write(events));
}

TEST(BinlogDecoder, GivesBothPhasesOfXaTheSameId) {
  Log log;
  EXPECT_THAT(log.Write(MariadbXaPrepare()),
              ElementsAre("begin 0-7-6", "2> xa", "prepare x'61',x'62',7"));
  EXPECT_THAT(log.Write(MariadbXaDecision("COMMIT")),
              ElementsAre("begin 0-7-7", "commit x'61',x'62',7"));
  EXPECT_THAT(log.Write(MariadbXaDecision("ROLLBACK")),
              ElementsAre("begin 0-7-7", "rollback x'61',x'62',7"));
}

TEST(BinlogDecoder, ReportsWhatNamesNoRows) {
  Log log;
  EXPECT_THAT(log.Write({MysqlGtid(), QueryEvent("BEGIN"), QueryEvent("SAVEPOINT a"),
                         QueryEvent("update t set j = 1"), QueryEvent("ROLLBACK TO a"),
                         QueryEvent("ROLLBACK"), MysqlGtid(), QueryEvent("GRANT x TO y")}),
              ElementsAre(kBegin, "write: update t set j = 1", "partial rollback: ROLLBACK TO a",
                          "rollback", kBegin, "commit"));
  EXPECT_THAT(log.Write({{kIncident}}), ElementsAre("begin ", HasSubstr("unknown: "), "commit"));
  const auto unknown = static_cast<EventType>(99);
  EXPECT_THAT(log.Write({{unknown}}), ElementsAre("begin ", HasSubstr("type 99"), "commit"));
  EXPECT_THAT(log.Write({{unknown, "", EventHeader::kMayBeIgnored}}), IsEmpty());
  EXPECT_THAT(log.Write({MysqlGtid(), QueryEvent("BEGIN"), MysqlGtid()}),
              ElementsAre(kBegin, HasSubstr("has no end"), "commit", kBegin));
}

TEST(BinlogDecoder, RefusesADamagedEvent) {
  std::string event = Framed(MysqlGtid(), 100, /*with_checksum=*/true);
  event[30] ^= 1;
  EXPECT_THAT(Outcome(Log().decoder().Feed(event)), HasSubstr("fails its checksum"));
  event.pop_back();
  EXPECT_THAT(Outcome(Log().decoder().Feed(event)), HasSubstr("malformed header"));
}

TEST(BinlogDecoder, StaysBetweenTransactionsAcrossFilesAndPastFourGigabytes) {
  const uint64_t start = (uint64_t{1} << 32) - 100;
  Log log(start);
  const Events events = MysqlPartialUpdate();
  log.Write({events.begin(), events.end() - 1});
  EXPECT_EQ(log.position(), fmt::format("log.000007:{}", start));
  EXPECT_EQ(PlaceOf(log.last_begin().offset), start);
  // The server may leave events out.
  log.Skip(77);
  log.Write({events.back()});
  EXPECT_EQ(log.position(), fmt::format("log.000007:{}", log.place()));
  log.Feed(Framed({kHeartbeat, "log.000007"}, static_cast<uint32_t>(log.place() + 9), true));
  EXPECT_EQ(log.position(), fmt::format("log.000007:{}", log.place() + 9));
  log.Write({RotateEvent("log.000008", 4)});
  log.Feed(Framed({kHeartbeat, "log.000007"}, 5000, true));
  EXPECT_EQ(log.position(), "log.000008:4");
}

TEST(BinlogDecoder, EncodesASetOfGtids) {
  const std::string uuid = "a9ec304705bf11f2936002fc00000001";
  EXPECT_EQ(Hex(EncodeGtidSet("a9ec3047-05bf-11f2-9360-02fc00000001:1-5")),
            "0100000000000000" + uuid + "010000000000000001000000000000000600000000000000");
  EXPECT_EQ(Hex(EncodeGtidSet("a9ec3047-05bf-11f2-9360-02fc00000001:ab:3")),
            "0101000000000001" + uuid + "046162010000000000000003000000000000000400000000000000");
}

}  // namespace
}  // namespace reckon::mysql
