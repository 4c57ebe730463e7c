# Every command, in the forms that people use. SPACE stands for a namespace of the test's own.
create_namespace 'SPACE'
describe_namespace 'SPACE'
list_namespace 'SPACE'
alter_namespace 'SPACE', {METHOD => 'set', 'owner' => 'web'}
describe_namespace 'SPACE'
create 'SPACE:t', {NAME => 'f', VERSIONS => 3}, 'g', SPLITS => ['m', '\xF0']
create 'SPACE:u', {NAME => 'a', TTL => 90061, COMPRESSION => 'gz', BLOOMFILTER => 'rowcol', BLOCKSIZE => '8192', IN_MEMORY => true,
  DATA_BLOCK_ENCODING => 'FAST_DIFF', KEEP_DELETED_CELLS => true, MIN_VERSIONS => 1, VERSIONS => '5',
  METADATA => {'owner' => 'web'}, CONFIGURATION => {'hbase.hstore.compaction.min' => 4}}, {NUMREGIONS => 5, SPLITALGO => 'HexStringSplit'}
create 'SPACE:v', 'f', {NUMREGIONS => 7, SPLITALGO => 'UniformSplit', MAX_FILESIZE => '134217728', METADATA => {'k' => 'v'}, DURABILITY => 'ASYNC_WAL'}
create 'SPACE:w', {NAME => 'f', TTL => '2 DAYS 1 HOUR', CACHE_DATA_ON_WRITE => true, IS_MOB => false}, {NUMREGIONS => 3, SPLITALGO => 'DecimalStringSplit'}
describe 'SPACE:t'
desc 'SPACE:u'
describe 'SPACE:v'
describe 'SPACE:w'
get_splits 'SPACE:t'
get_splits 'SPACE:u'
get_splits 'SPACE:v'
get_splits 'SPACE:w'
list 'SPACE:.*'
list_namespace_tables 'SPACE'
exists 'SPACE:t'
exists 'SPACE:none'
is_enabled 'SPACE:t'
is_disabled 'SPACE:t'

put 'SPACE:t', 'a', 'f:x', 'one', 1000
put 'SPACE:t', 'a', 'f:x', 'two', 60000
put 'SPACE:t', 'a', 'f:x', 'three', 1700000000120
put 'SPACE:t', 'a', 'f:y', 42, 5
put 'SPACE:t', 'a', 'g', 'no qualifier', 5
put 'SPACE:t', 'b', 'f:long', Bytes.toBytes(-7), 5
put 'SPACE:t', 'b', 'f:real', Bytes.toBytes(1.5), 5
put 'SPACE:t', 'b', 'f:flag', Bytes.toBytes(true), 5
put 'SPACE:t', 'b', 'f:int', "\x00\x00\x01\x00", 5
put 'SPACE:t', 'b', 'g:text', org.apache.hadoop.hbase.util.Bytes.toBytes('é'), 5
put 'SPACE:t', 'c', 'f:single', 'it\'s \x41 \\ \n', 5
put 'SPACE:t', 'c', 'f:double', "tab\t\"q\" \101\e\u00e9 #hash `~|", 253402300800000
put "SPACE:t", "\xFF\x00", "g:\x01", 2.50, 5 # a comment
put('SPACE:t', 7, 'f:', '', 5); put 'SPACE:t', 'n', 'f:x', 'Hello World', 7
put 'SPACE:t', 'o', 'g:z', Bytes.toBytesBinary('\x00z'), 7
scan 'SPACE:t'
scan 'SPACE:t', {VERSIONS => 2, COLUMNS => ['f:x', 'g']}
scan 'SPACE:t', COLUMN => 'f:x', LIMIT => 1
scan 'SPACE:t', {STARTROW => 'b', STOPROW => 'n', MAXLENGTH => 42}
scan 'SPACE:t', {STARTROW => 'b', STOPROW => 'b'}
scan 'SPACE:t', {STARTROW => 'n', ENDROW => 'o'}
scan 'SPACE:t', {STARTROW => 'n', STOPROW => 'b', REVERSED => true}
scan 'SPACE:t', {REVERSED => true, LIMIT => 2}
scan 'SPACE:t', {ROWPREFIXFILTER => "\xFF", CACHE => 10, CACHE_BLOCKS => false}
scan 'SPACE:t', {TIMERANGE => [6, 60001], VERSIONS => 5}
scan 'SPACE:t', {TIMESTAMP => 1000}
scan 'SPACE:t', {COLUMNS => ['f:long:toLong', 'f:real:toDouble', 'f:flag:toBoolean', 'f:int:c(org.apache.hadoop.hbase.util.Bytes).toInt']}
scan 'SPACE:t', {COLUMNS => 'f:x', FORMATTER => 'toHex'}
scan 'SPACE:t', {COLUMNS => 'f:', FORMATTER => 'toString'}
scan 'SPACE:t', {ROWPREFIXFILTER => 'b', BATCH => 2}
scan 'SPACE:t', {FILTER => "PrefixFilter('a') AND (QualifierFilter(>=, 'binary:y') OR ValueFilter(=, 'substring:TW'))"}
scan 'SPACE:t', FILTER => "SingleColumnValueFilter('f', 'x', =, 'regexstring:^H.*d$', true, true)"
scan 'SPACE:t', FILTER => "FirstKeyOnlyFilter() AND KeyOnlyFilter(true) AND PageFilter(2)"
scan 'SPACE:t', FILTER => "ValueFilter(=, 'binaryprefix:it''s')"
scan 'SPACE:t', {FILTER => org.apache.hadoop.hbase.filter.ColumnPaginationFilter.new(1, 1)}
import org.apache.hadoop.hbase.filter.CompareFilter
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter
import org.apache.hadoop.hbase.filter.SubstringComparator
scan 'SPACE:t', {COLUMNS => 'f:x', FILTER => SingleColumnValueFilter.new(Bytes.toBytes('f'), Bytes.toBytes('x'),
  CompareFilter::CompareOp.valueOf('EQUAL'), SubstringComparator.new('world'))}
get 'SPACE:t', 'a'
get 'SPACE:t', 'none'
get 'SPACE:t', 'a', 'f:x', 'g'
get 'SPACE:t', 'a', ['f:y', 'g']
get 'SPACE:t', 'a', {COLUMN => 'f:x', VERSIONS => 3}
get 'SPACE:t', 'a', {COLUMN => 'f:x', TIMESTAMP => 60000}
get 'SPACE:t', 'a', {TIMERANGE => [0, 1001]}
get 'SPACE:t', 'a', {FILTER => "ValueFilter(=, 'binary:one')"}
get 'SPACE:t', 'b', 'f:long:toLong'
get 'SPACE:t', "\xFF\x00"
get 'SPACE:t', 7
count 'SPACE:t'
count 'SPACE:t', INTERVAL => 3, CACHE => 1000
count 'SPACE:t', 4
count 'SPACE:t', FILTER => "RowFilter(<, 'binary:c')"
count 'SPACE:t', COLUMNS => 'g', STARTROW => 'b'

delete 'SPACE:t', 'a', 'f:x'
delete 'SPACE:t', 'a', 'f:x', 1000
deleteall 'SPACE:t', 'b', 'f:int', 5
deleteall 'SPACE:t', 'b', 'g', 9
scan 'SPACE:t', {RAW => true, VERSIONS => 10, STARTROW => 'a', STOPROW => 'c'}
deleteall 'SPACE:t', 'c'
deleteall 'SPACE:t', {ROWPREFIXFILTER => 'n'}
flush 'SPACE:t'
scan 'SPACE:t', VERSIONS => 3
incr 'SPACE:w', 'r', 'f:n'
incr 'SPACE:w', 'r', 'f:n', -10
get_counter 'SPACE:w', 'r', 'f:n'
get_counter 'SPACE:w', 'r', 'f:none'
append 'SPACE:w', 'r', 'f:s', 'ab'
append 'SPACE:w', 'r', 'f:s', "\x00"
t = get_table 'SPACE:t'
t.put 'p', 'f:x', 'by reference', 9
t.get 'p'
t.scan LIMIT => 1
t.count

snapshot 'SPACE:t', 'SPACE_s'
list_snapshots 'SPACE_.*'
list_table_snapshots 'SPACE:t', 'SPACE_.*'
clone_snapshot 'SPACE_s', 'SPACE:copy'
count 'SPACE:copy'
put 'SPACE:t', 'later', 'f:x', 'lost by the restore', 9
disable 'SPACE:t'
restore_snapshot 'SPACE_s'
is_enabled 'SPACE:t'
enable 'SPACE:t'
scan 'SPACE:t', COLUMNS => 'f:x'
delete_snapshot 'SPACE_s'
alter 'SPACE:t', {NAME => 'f', VERSIONS => 1}, {NAME => 'h', TTL => 'FOREVER'}, {NAME => 'g', METHOD => 'delete'}
compaction_state 'SPACE:u'
alter 'SPACE:t', MAX_FILESIZE => 1073741824, METADATA => {'a' => 'b'}
alter 'SPACE:t', METHOD => 'table_att_unset', NAME => 'a'
describe 'SPACE:t'
scan 'SPACE:t', VERSIONS => 3
split 'SPACE:w', '5'
compact 'SPACE:copy'
major_compact 'SPACE:copy', 'f'
truncate_preserve 'SPACE:u'
get_splits 'SPACE:u'
truncate 'SPACE:t'
get_splits 'SPACE:t'
count 'SPACE:t'
disable 'SPACE:v'
drop 'SPACE:v'
list 'SPACE:.*'
disable 'SPACE:u'
alter 'SPACE:u', 'b'
