-- A schema with each kind of object that --definitions reads, and each construct that PostgreSQL
-- spells differently between versions, or after a dump has been restored.
create extension citext;
create extension btree_gist;
create schema archive;
create type mood as enum ('sad', 'fine', 'it''s great');
create type address as (street text collate "C", zip varchar(10));
create type span as range (subtype = float8);
create domain email as citext not null check (value like '%@%');
create domain percent as numeric(5, 2) default 0 check (value between 0 and 100 and value <> 13);
create sequence invoice_number start 1000 increment 10;
create sequence countdown increment -1;

create table customer (
    id serial primary key,
    mail email unique,
    name varchar(40) not null collate "C",
    "system_user" text,
    "json" jsonb default '{}',
    home address,
    feeling mood default 'fine',
    tags text[] default array['new'],
    state varchar(8) default 'open' check (state in ('open', 'closed')),
    age int check (age between 0 and 150 and age <> 99),
    joined timestamptz(3) default current_timestamp
);
create table orders (
    id bigint generated always as identity primary key,
    customer int not null references customer on delete cascade deferrable,
    total numeric(12, 2) not null default 0,
    discount percent,
    tax numeric generated always as (total * 0.2) stored,
    code text,
    placed date default current_date + 1
);
create unique index orders_code on orders (code);
create index "orders USING odd" on orders (lower(code) desc nulls last) include (total)
    where total > 0 and code::varchar in ('a', 'b');
alter table orders add constraint positive check (total >= 0) not valid;
create table booking (room int, during tsrange, exclude using gist (room with =, during with &&));
create table event (
    id bigserial, at date, customer int references customer, note text not null check (note <> ''),
    primary key (id, at)
) partition by range (at);
create table event_2026 partition of event for values from ('2026-01-01') to ('2027-01-01');
create table archive.event_rest partition of event default;
create index on event (customer);
create index on event_2026 (note);
alter table event_2026 alter note set default 'none';
create table remark (event bigint, at date, foreign key (event, at) references event);
create table archive.base (id int not null, check (id > 0));
create table archive.heir (more text) inherits (archive.base);
create table "Odd ""name""" ("a.b" int primary key, "true" bool);

create function touch() returns trigger language plpgsql as $$
begin
    new.code := upper(new.code);  -- as written
    return new;
end $$;
create function pass() returns trigger language plpgsql as 'begin return new; end';
create trigger touch before update of code on orders for each row
    when (new.total between 1 and 5 and old.code is distinct from new.code) execute function touch();
create trigger pass before insert on event for each row execute function pass();
create function twice(n int default 1) returns int immutable strict return n * 2;
create function spent(who int) returns numeric stable set work_mem = '8MB'
begin atomic
    select sum(total) from orders where customer = who;
end;
create procedure forget(who int) language sql as 'delete from customer where id = who';
create function join_text(text, text) returns text language sql as 'select $1 || $2';
create aggregate glue(text) (sfunc = join_text, stype = text, initcond = '');
create rule keep as on delete to booking where old.room = 1 do instead nothing;
create rule log as on update to booking do also insert into archive.base select room from booking;
alter table booking enable row level security;
create policy low on booking for select using (room between 1 and 9 and room <> 4);

create view open_customer with (security_barrier) as
    select id, name as title, "system_user", "true", extract(year from joined) as since
    from customer, "Odd ""name""" where state in ('open', 'new');
create view big_order as
    select id, total as amount, extract(year from placed) as year, substring(code from id::int) as part,
           (select name from customer c where c.id = orders.customer),
           rank() over (partition by customer order by total)
    from orders where total between 100 and 900 and code is distinct from 'x' order by total;
create view aliased as select o.id as total, o.total as id from orders o order by o.id;
create view checked as select * from orders where total > 1 with check option;
create view labels as select 'a' as label, 1 as n union select 'b', 2 union all select null, null;
create view nested as
    with recent as (select * from orders where placed > '2026-01-01')
    select customer, count(*), glue(code) from recent group by customer having count(*) > 1;
create view derived as select x from (select id + 1 as x from customer) inner_query;
create view series as select n from generate_series(1, 3) as g(n);
create view archive.archive as select id from archive.base archive;
create materialized view totals as
    select c.name, sum(o.total) from customer c left join orders o on o.customer = c.id group by 1;
create unique index on totals (name);
create trigger pass instead of insert on labels for each row execute function pass();

insert into customer (mail, name) values ('a@b', 'Ann'), ('c@d', 'Cy');
insert into orders (customer, total, code) values (1, 10, 'a'), (2, 200, 'b');
insert into event (at, customer, note) values ('2026-05-01', 1, 'x'), ('2030-01-01', 2, 'y');
select nextval('invoice_number'), nextval('countdown');
select lo_from_bytea(7001, 'small'), lo_from_bytea(7002, decode(repeat('ab', 1500000), 'hex'));
