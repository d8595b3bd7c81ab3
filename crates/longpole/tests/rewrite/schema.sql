CREATE TABLE orders (id int, k int, s string, amount decimal(10,2), qty int, tags map<string,int>, info struct<a:int,b:string>, items array<int>, salt int) USING parquet;
CREATE TABLE customers (region string, s string, k bigint, id int, props map<string,int>, joined int, a int, b int) USING parquet;
CREATE TABLE codes (k string, qty int) USING parquet;
CREATE TABLE events (event_id int, owner int, kind string) USING parquet;
