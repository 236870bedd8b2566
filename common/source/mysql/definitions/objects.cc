// The server leaves out without a word what a user may not see, so each kind's privilege is
// checked.
#include <algorithm>
#include <map>

#include "common/source/mysql/definitions/readers.h"
#include "common/source/mysql/definitions/spelling.h"
#include "common/source/mysql/grants.h"
#include "common/source/mysql/status_rows.h"

namespace reckon::mysql {
namespace {

constexpr const char* kEvent = "event";

constexpr const char* kTriggersQuery = R"(
  SELECT trigger_name, event_object_table, CONCAT(action_timing, ' ', event_manipulation),
    action_order, action_statement, sql_mode
  FROM information_schema.triggers WHERE trigger_schema = DATABASE())";

constexpr const char* kEventsQuery = R"(
  SELECT event_name, CONCAT_WS(' ', CONCAT('AT ', execute_at),
      CONCAT('EVERY ', interval_value, ' ', interval_field), CONCAT('ENDS ', ends),
      'ON COMPLETION', on_completion, 'DO'),
    event_definition, sql_mode, status, starts
  FROM information_schema.events WHERE event_schema = DATABASE())";

sql::Tokens TokensOfProgram(const std::string& text, const std::string& sql_mode) {
  sql::Tokens tokens = TokensOf(text, sql_mode.find("NO_BACKSLASH_ESCAPES") == std::string::npos);
  // MySQL keeps the semicolon that came after a program in a script.
  if (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  return tokens;
}

class ObjectReader {
 public:
  ObjectReader(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog)
      : connection_(connection), scope_(scope), catalog_(catalog) {}

  absl::Status ReadAll() {
    RETURN_IF_ERROR(ReadTriggers());
    for (const TableName& table : scope_.tables) {
      if (!table.is_user_table) RETURN_IF_ERROR(ReadView(table.name, table.label()));
    }
    if (!scope_.is_whole) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<std::string> views,
                     ListOfKind(connection_, kind::kView, catalog_));
    for (const std::string& view : views) {
      if (std::ranges::count(scope_.tables, view, &TableName::name) == 0)
        RETURN_IF_ERROR(ReadView(view, ""));
    }
    RETURN_IF_ERROR(ReadRoutines());
    RETURN_IF_ERROR(ReadEvents());
    return ReadSequences();
  }

 private:
  absl::Status Hide(std::string_view kind, std::string_view table, std::string_view privilege) {
    ASSIGN_OR_RETURN(const std::string why,
                     DescribeLack(connection_, fmt::format("{}s", kind), privilege));
    AddHidden(kind, table, why, catalog_);
    return absl::OkStatus();
  }

  absl::Status ReadTriggers() {
    std::map<std::string, std::string> labels;
    ASSIGN_OR_RETURN(const bool sees_all, IsGranted(connection_, "TRIGGER", "*"));
    for (const TableName& table : scope_.tables) {
      ASSIGN_OR_RETURN(const bool sees,
                       sees_all || !table.is_user_table
                           ? true
                           : IsGranted(connection_, "TRIGGER", Identifier(table.name)));
      labels[table.name] = table.label();
      if (!sees) RETURN_IF_ERROR(Hide(kind::kTrigger, table.label(), "TRIGGER"));
    }
    ASSIGN_OR_RETURN(const auto rows, connection_.Query(kTriggersQuery));
    for (const Connection::TextRow& row : rows) {
      if (!labels.contains(row[1])) continue;
      const sql::Tokens tokens =
          TokensOfProgram(fmt::format("{} (number {}) {}", row[2], row[3], row[4]), row[5]);
      AddDefinition({kind::kTrigger, row[0], labels[row[1]]}, sql::TextOf(tokens),
                    sql::Join(tokens), catalog_);
    }
    return absl::OkStatus();
  }

  absl::Status ReadView(const std::string& name, const std::string& label) {
    ASSIGN_OR_RETURN(const auto shown,
                     UnlessDenied(connection_.Query("SHOW CREATE VIEW " + Identifier(name))));
    sql::Tokens tokens = WithoutDefiner(TokensOf(shown ? shown->at(0).at(1) : "a view"));
    const size_t keyword = sql::Find(tokens, {"VIEW"});
    sql::Replace(tokens, keyword, sql::Find(tokens, {"AS", "("}) - keyword);
    v1::Definition& view =
        AddDefinition({kind::kView, label.empty() ? name : label, label},
                      shown ? sql::TextOf(tokens) : "a view", CanonicalSql(tokens), catalog_);
    if (shown) return absl::OkStatus();
    ASSIGN_OR_RETURN(*view.mutable_obstacle(),
                     DescribeLack(connection_, "views", "SELECT, SHOW VIEW"));
    return absl::OkStatus();
  }

  // Whether the user is shown each routine's name. On MySQL a global SELECT allows that, and
  // only one who has it is told that a database does not exist.
  absl::StatusOr<bool> ListsAllRoutines() {
    const absl::Status probe =
        connection_
            .Query(connection_.is_mariadb() ? "SELECT 1 FROM mysql.proc LIMIT 0"
                                            : "SELECT 1 FROM `reckon: no such database`.t")
            .status();
    if (probe.ok() || ErrorNumberOf(probe) == ER_BAD_DB_ERROR ||
        ReasonOf(probe) == Reason::kTableMissing)
      return true;
    if (ReasonOf(probe) != Reason::kAccessDenied) return probe;
    // Either shows that they exist, and the first also what they are.
    ASSIGN_OR_RETURN(const bool shows, IsGranted(connection_, "SHOW_ROUTINE", "*"));
    return shows ? true : IsGranted(connection_, "EXECUTE", "*");
  }

  absl::StatusOr<std::string> DescribeLackOfRoutines() {
    return connection_.is_mariadb() ? DescribeLack(connection_, "routines", "SELECT", "mysql.proc")
                                    : DescribeLack(connection_, "routines", "SHOW_ROUTINE", "*.*");
  }

  absl::Status ReadRoutines() {
    ASSIGN_OR_RETURN(const bool lists_all, ListsAllRoutines());
    ASSIGN_OR_RETURN(const std::string lack, DescribeLackOfRoutines());
    if (!lists_all) {
      AddHidden(kind::kRoutine, "", lack, catalog_);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(
        const auto routines,
        connection_.Query("SELECT routine_type, routine_name FROM "
                          "information_schema.routines WHERE routine_schema = DATABASE()"));
    for (const Connection::TextRow& routine : routines) {
      ASSIGN_OR_RETURN(
          const auto shown,
          connection_.Query(fmt::format("SHOW CREATE {} {}", routine[0], Identifier(routine[1]))));
      const std::string& statement = shown.at(0).at(2);
      const sql::Tokens tokens = WithoutDefiner(TokensOfProgram(statement, shown[0][1]));
      const std::string name = routine[0] == "FUNCTION" ? routine[1] + "()" : routine[1];
      AddDefinition({kind::kRoutine, name, ""},
                    statement.empty() ? routine[0] : sql::TextOf(tokens), CanonicalRoutine(tokens),
                    catalog_)
          .set_obstacle(statement.empty() ? lack : "");
    }
    return absl::OkStatus();
  }

  // A replica's events are switched off, and one that repeats starts when it was created.
  absl::Status ReadEvents() {
    ASSIGN_OR_RETURN(const bool sees, IsGranted(connection_, "EVENT", "*"));
    if (!sees) return Hide(kEvent, "", "EVENT");
    ASSIGN_OR_RETURN(const auto rows, connection_.Query(kEventsQuery));
    for (const Connection::TextRow& row : rows) {
      const sql::Tokens tokens = TokensOfProgram(row[1] + " " + row[2], row[3]);
      AddDefinition({kEvent, row[0], ""}, sql::TextOf(tokens), sql::Join(tokens), catalog_)
          .set_aside(row[5].empty() ? row[4] : row[4] + " from " + row[5]);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSequences() {
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     ListOfKind(connection_, kind::kSequence, catalog_));
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(
          const auto settings,
          connection_.Query("SELECT CONCAT_WS(' ', 'START', start_value, 'INCREMENT', increment, "
                            "'MINVALUE', minimum_value, 'MAXVALUE', maximum_value, 'CACHE', "
                            "cache_size, IF(cycle_option, 'CYCLE', NULL)) FROM " +
                            Identifier(name)));
      AddDefinition({kind::kSequence, name, ""}, settings.at(0).at(0), settings[0][0], catalog_);
    }
    return absl::OkStatus();
  }

  Connection& connection_;
  const CatalogScope& scope_;
  v1::Catalog& catalog_;
};

}  // namespace

absl::Status ReadObjects(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog) {
  return ObjectReader(connection, scope, catalog).ReadAll();
}

}  // namespace reckon::mysql
