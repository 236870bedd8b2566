// Makes events of the binary log, and holds some that real servers wrote.
#pragma once

#include <zlib.h>

#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/text.h"
#include "common/source/mysql/stream/event_type.h"

namespace reckon::mysql {

// An event without its header.
struct Event {
  EventType type;
  std::string body;
  uint16_t flags = 0;
};
using Events = std::vector<Event>;

inline Event HexEvent(EventType type, std::string_view hex) { return {type, FromHex(hex).value()}; }

inline Event QueryEvent(std::string_view text) {
  return {EventType::kQuery, FromHex("0c00000000000000030000000064623200").value().append(text)};
}

inline Event RotateEvent(std::string_view file, uint64_t place) {
  return {EventType::kRotate, std::string(BytesOf(place)).append(file)};
}

// `end` is the place at which the header says that the event ends.
inline std::string Framed(const Event& event, uint32_t end, bool with_checksum) {
  const size_t size = sizeof(EventHeader) + event.body.size() + (with_checksum ? 4 : 0);
  const EventHeader header{1'700'000'000, event.type, 7, static_cast<uint32_t>(size),
                           end,           event.flags};
  std::string bytes = std::string(BytesOf(header)) + event.body;
  const auto checksum =
      static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  return with_checksum ? bytes.append(BytesOf(checksum)) : bytes;
}

// The rest is from MySQL 8.4 and MariaDB 10.11, on the table db2.t(id int, j json) unless it says
// otherwise.

inline Event MysqlGtid() {
  return HexEvent(EventType::kGtid,
                  "00a9ec304705bf11f2936002fc000000010400000000000000020300000000000000040000000000"
                  "00009d95bd28fe6306fc9401123a0100");
}

inline Event Commit() { return HexEvent(EventType::kXid, "0d00000000000000"); }

// One row of db2.k, which has a column of most types.
inline Events RowOfManyTypes() {
  return {MysqlGtid(), QueryEvent("BEGIN"),
          HexEvent(EventType::kTableMap,
                   "6a000000000001000364623200016b00100109f60a1312110d10fefefefe05fcff12160a030601"
                   "0401ee18fe03f701f801080104ffff0101500205fcff00013f070101"),
          HexEvent(EventType::kInsert,
                   "6a00000000000100020010ffff0040feffffff7f84e4c5f3ebffffffddfa5dd00f4b9ffef63c99"
                   "63ff7efa0000017fffffff32ff08010200c3a901610205000000000000e03f1900000000000000"
                   "0101000000000000000000f03f0000000000000040"),
          Commit()};
}

// Inserts 1 and 2 under a tagged GTID.
inline Events MysqlCompressedInserts() {
  return {HexEvent(EventType::kTaggedGtid,
                   "027000000002a502b103608e0afd0222c9034d02c004f1030000000204040608626c7565080c0a"
                   "140c7fcbb0bd28fe63061029041293d009"),
          HexEvent(EventType::kTransactionPayload,
                   "0201000303fc8f010101980028b52ffd608f00750400c2861826804bd201cbc4e8662068620331"
                   "30e7e0e829ddcc23cf423815e5464b60014e20aeb5644b9902ffff6185e1db0a350f0813f0e672"
                   "6ebd8cc92e76ae53bc797947627aa48a329140901f96e886b8cd662ba23017803237f8e2efc282"
                   "233f3b3d5215120080108215ac2b23e2e8851a5382f570a6870b60f7294b48d9006dc06f4958c7"
                   "b234101a0c32002f")};
}

// Changes the key from 1 to 3 and a part of the JSON, with minimal images.
inline Events MysqlPartialUpdate() {
  return {
      MysqlGtid(), QueryEvent("BEGIN"),
      HexEvent(EventType::kTableMap, "6c0000000000010003646232000174000203f5010402010100"),
      HexEvent(EventType::kPartialUpdate,
               "6c0000000000010002000201030001000000010100030000000a0000000004245b305d03050200"),
      Commit()};
}

inline Event MariadbTableMap() {
  return HexEvent(EventType::kTableMap, "160000000000010003646232000174000203fc010402");
}

// Inserts 1 and 2, and then empties the table.
inline Events MariadbCompressedWrites() {
  return {HexEvent(EventType::kMariadbGtid, "0500000000000000000000000c000000000000"),
          MariadbTableMap(),
          HexEvent(EventType::kCompressedInsertV1,
                   "160000000000010002038123789cfbc3c8c0c0200ac4d1863a1830f61f135006006cf90641"),
          Commit(),
          HexEvent(EventType::kMariadbGtid, "08000000000000000000000029000000000000"),
          HexEvent(EventType::kCompressedQuery,
                   "0c000000000000000300001a0000000000010100002054000000000603737464042d002d002d00"
                   "646232008110789c2b292acd4b4e2c495528494cca01920036cd0623")};
}

// The two phases of an XA transaction that deletes 2.
inline Events MariadbXaPrepare() {
  return {HexEvent(EventType::kMariadbGtid, "0600000000000000000000004c070000000101616201ff"),
          MariadbTableMap(), HexEvent(EventType::kDeleteV1, "16000000000001000203fe02000000"),
          QueryEvent("XA END X'61',X'62',7"),
          HexEvent(EventType::kXaPrepare, "000700000001000000010000006162")};
}
inline Events MariadbXaDecision(std::string_view verb) {
  return {HexEvent(EventType::kMariadbGtid, "0700000000000000000000008d0700000001016162"),
          QueryEvent("XA " + std::string(verb) + " X'61',X'62',7")};
}

}  // namespace reckon::mysql
