// What each type of event means for the transaction that it is in.

#include "common/source/mysql/stream/gtid_events.h"
#include "common/source/mysql/stream/log_decoder.h"
#include "common/source/mysql/stream/log_numbers.h"
#include "common/source/mysql/stream/statement_text.h"

namespace reckon::mysql {
namespace {

using enum EventType;

constexpr size_t kTableIdBytes = 6;

// These write nothing themselves. Some prepare a statement, which then follows.
bool IsInert(EventType type) {
  switch (type) {
    case kStop:
    case kRotate:
    case kIntVariable:
    case kAppendBlock:
    case kDeleteFile:
    case kRandomSeed:
    case kUserVariable:
    case kFormatDescription:
    case kBeginLoad:
    case kHeartbeat:
    case kHeartbeatV2:
    case kIgnorable:
    case kRowsQuery:
    case kPreviousGtids:
    case kTransactionContext:
    case kViewChange:
    case kAnnotateRows:
    case kCheckpoint:
    case kGtidList:
    case kStartEncryption:
      return true;
    default:
      return false;
  }
}

struct RowsForm {
  Operation operation = Operation::kInsert;
  bool has_extra_header = false;
  bool is_compressed = false;
};

std::optional<RowsForm> RowsFormOf(EventType type) {
  if (type == kPartialUpdate) return RowsForm{Operation::kUpdate, /*has_extra_header=*/true};
  // Each of these is followed by the types for an update and a delete.
  for (const EventType insert : {kInsert, kInsertV1, kCompressedInsertV1, kCompressedInsert}) {
    const int step = static_cast<int>(type) - static_cast<int>(insert);
    if (step < 0 || step > static_cast<int>(Operation::kDelete)) continue;
    return RowsForm{.operation = static_cast<Operation>(step),
                    .has_extra_header = insert == kInsert || insert == kCompressedInsert,
                    .is_compressed = insert >= kCompressedInsertV1};
  }
  return std::nullopt;
}

// A length, so many bytes, and a zero.
std::string_view ReadName(ByteReader& in) {
  const std::string_view name = in.Raw(ReadPacked(in));
  in.Raw(1);
  return name;
}

}  // namespace

absl::Status LogDecoder::Decode(const EventHeader& header, ByteReader& in) {
  const EventType type = header.type;
  if (type == kGtid || type == kAnonymousGtid || type == kTaggedGtid || type == kMariadbGtid) {
    RETURN_IF_ERROR(DecodeBegin(header, in));
  } else if (type == kTableMap) {
    DecodeTableMap(in);
  } else if (type == kXid) {
    RETURN_IF_ERROR(AddEnd(End::Outcome::kCommitted));
  } else if (type == kQuery || type == kCompressedQuery || type == kExecuteLoad) {
    RETURN_IF_ERROR(DecodeQuery(header, in));
  } else if (RowsFormOf(type)) {
    RETURN_IF_ERROR(DecodeRows(type, in));
  } else if (type == kXaPrepare) {
    RETURN_IF_ERROR(DecodeXaPrepare(in));
  } else if (type == kTransactionPayload) {
    RETURN_IF_ERROR(StartPayload(header, in));
  } else if (type == kIncident) {
    AddUnknown(header, "the server says that writes are missing from its binary log");
  } else if (!IsInert(type) && (header.flags & EventHeader::kMayBeIgnored) == 0) {
    AddUnknown(header, fmt::format("the binary log has an event of the unknown type {}",
                                   static_cast<int>(type)));
  }
  return in.ok() ? absl::OkStatus()
                 : Malformed(fmt::format("event of type {}", static_cast<int>(type)));
}

absl::Status LogDecoder::DecodeBegin(const EventHeader& header, ByteReader& in) {
  if (state_ != State::kBetween) {
    AddUnknown(header, "a transaction in the binary log has no end");
    // The statement has ended a transaction that was only opening.
    if (state_ == State::kOpen) RETURN_IF_ERROR(AddEnd(End::Outcome::kCommitted));
    std::get<End>(entries_.back()).offset = event_start_;
  }
  Begin begin = BeginAt(header);
  state_ = State::kOpening;
  is_xa_ = false;
  if (header.type == kMariadbGtid) {
    const MariadbGroup group = ReadMariadbGtid(in, begin);
    if (!group.is_standalone) state_ = State::kOpen;
    is_xa_ = group.is_xa;
  } else {
    header.type == kTaggedGtid ? ReadTaggedGtid(in, begin) : ReadMysqlGtid(in, begin);
  }
  entries_.emplace_back(std::move(begin));
  tables_.clear();
  return absl::OkStatus();
}

absl::Status LogDecoder::DecodeQuery(const EventHeader& header, ByteReader& in) {
  using enum LoggedStatement::Kind;
  constexpr size_t kLoadHeaderBytes = 13;
  in.Raw(8);  // The session, and the statement's duration.
  const auto database_bytes = in.Fixed<uint8_t>();
  in.Raw(2);  // The statement's error.
  const auto settings_bytes = in.Fixed<uint16_t>();
  in.Raw((header.type == kExecuteLoad ? kLoadHeaderBytes : 0) + settings_bytes);
  const std::string_view database = in.Raw(database_bytes);
  in.Raw(1);
  std::string_view text = in.rest();
  if (header.type == kCompressedQuery) {
    ASSIGN_OR_RETURN(text_, Inflate(text));
    text = text_;
  }
  switch (const Verb verb = VerbOf(text)) {
    case Verb::kBegin:
    case Verb::kXaStart:
      if (state_ == State::kBetween) entries_.emplace_back(BeginAt(header));
      state_ = State::kOpen;
      is_xa_ = verb == Verb::kXaStart;
      return absl::OkStatus();
    case Verb::kCommit:
      return AddEnd(End::Outcome::kCommitted);
    case Verb::kRollback:
      return AddEnd(End::Outcome::kRolledBack);
    case Verb::kXaCommit:
      return AddEnd(End::Outcome::kCommitted, XidIn(text));
    case Verb::kXaRollback:
      return AddEnd(End::Outcome::kRolledBack, XidIn(text));
    case Verb::kHarmless:
      return state_ == State::kOpening ? AddEnd(End::Outcome::kCommitted) : absl::OkStatus();
    case Verb::kRollbackToSavepoint:
      AddStatement(header, {kPartialRollback, database, text});
      break;
    case Verb::kDefinition:
    case Verb::kWrite:
      AddStatement(header, {verb == Verb::kWrite ? kWrite : kDefinition, database, text});
      break;
  }
  return absl::OkStatus();
}

absl::Status LogDecoder::DecodeXaPrepare(ByteReader& in) {
  const bool is_one_phase = in.Fixed<uint8_t>() != 0;
  const auto format = in.Fixed<uint32_t>();
  const auto global_bytes = in.Fixed<uint32_t>();
  const auto branch_bytes = in.Fixed<uint32_t>();
  const std::string_view global_id = in.Raw(global_bytes);
  return is_one_phase
             ? AddEnd(End::Outcome::kCommitted)
             : AddEnd(End::Outcome::kPrepared, FormatXid(global_id, in.Raw(branch_bytes), format));
}

void LogDecoder::DecodeTableMap(ByteReader& in) {
  TableMap& table = tables_[LittleEndianNumber(in.Raw(kTableIdBytes))];
  in.Raw(2);  // Flags.
  table.database = ReadName(in);
  table.name = ReadName(in);
  table.types = in.Raw(ReadPacked(in));
  table.metadata = in.Raw(ReadPacked(in));
  if (state_ == State::kOpen) entries_.emplace_back(WriteLock{&table, is_xa_});
}

absl::Status LogDecoder::DecodeRows(EventType type, ByteReader& in) {
  const RowsForm form = *RowsFormOf(type);
  const auto table = tables_.find(LittleEndianNumber(in.Raw(kTableIdBytes)));
  in.Raw(2);  // Flags.
  // Its length counts its own two bytes.
  if (form.has_extra_header) in.Raw(in.Fixed<uint16_t>() - size_t{2});
  const uint64_t columns = ReadPacked(in);
  Rows rows{.operation = form.operation,
            .is_compressed = form.is_compressed,
            .has_value_options = type == kPartialUpdate,
            .is_xa = is_xa_};
  if (form.operation != Operation::kInsert) rows.before_columns = in.Raw((columns + 7) / 8);
  if (form.operation != Operation::kDelete) rows.after_columns = in.Raw((columns + 7) / 8);
  rows.images = in.rest();
  // An event for no table only marks the end of a statement.
  if (table == tables_.end() && rows.images.empty()) return absl::OkStatus();
  if (state_ != State::kOpen || table == tables_.end() || columns != table->second.types.size())
    return Malformed("row event");
  rows.table = &table->second;
  entries_.emplace_back(rows);
  return absl::OkStatus();
}

void LogDecoder::AddStatement(const EventHeader& header, const LoggedStatement& statement) {
  if (state_ == State::kBetween) entries_.emplace_back(BeginAt(header));
  entries_.emplace_back(statement);
  if (state_ == State::kOpen) return;
  entries_.emplace_back(End{.offset = event_end_});
  state_ = State::kBetween;
}

void LogDecoder::AddUnknown(const EventHeader& header, std::string what) {
  text_ = std::move(what);
  AddStatement(header, {.kind = LoggedStatement::Kind::kUnknown, .text = text_});
}

absl::Status LogDecoder::AddEnd(End::Outcome outcome, std::string xid) {
  if (state_ == State::kBetween) return Malformed("transaction");
  entries_.emplace_back(End{outcome, event_end_, std::move(xid)});
  state_ = State::kBetween;
  return absl::OkStatus();
}

Begin LogDecoder::BeginAt(const EventHeader& header) const {
  return {.offset = event_start_,
          .commit_time = absl::FromUnixSeconds(header.unix_seconds),
          .server_id = header.server_id};
}

}  // namespace reckon::mysql
