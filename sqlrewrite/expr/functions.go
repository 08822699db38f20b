package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"vitess.io/vitess/go/mysql/datetime"

	"shim/reconstruct/schema"
	"shim/reconstruct/schema/scalar"
)

// builder makes a call of one function. Keywords among its arguments, such as
// the unit of an INTERVAL, arrive as constant strings.
type builder func(b *Builder, args []Expr) Expr

// function is a SQL function and how many arguments it takes.
type function struct {
	least, most int
	build       builder
}

const many = math.MaxInt

// Call applies the function of that name, in lower case.
func (b *Builder) Call(name string, args []Expr) Expr {
	var f function
	var claims claimKind
	var ok bool
	for _, family := range families() {
		if f, ok = family.functions()[name]; ok {
			claims = family.claims
			break
		}
	}
	switch {
	case !ok:
		return b.Refuse("the function %s()", strings.ToUpper(name))
	case len(args) < f.least || len(args) > f.most:
		return b.Refuse("%s() with %d arguments", strings.ToUpper(name), len(args))
	case b.err != nil:
		return Null()
	}
	return b.withCallClaim(b.withCallQuirks(f.build(b, args), name, args), claims, name, args)
}

// Family is the functions of one kind, by their names in lower case.
type Family struct {
	Title string
	Names []string
}

// Families lists the functions that Call and Aggregate know.
func Families() (list []Family) {
	for _, f := range families() {
		list = append(list, Family{f.title, slices.Sorted(maps.Keys(f.functions()))})
	}
	return append(list, Family{"Aggregates", slices.Sorted(maps.Keys(aggregates()))})
}

type family struct {
	title     string
	functions func() map[string]function
	claims    claimKind
}

// families is the table of SQL functions. Each has a line in integration/sql/testdata/functions.sql.
func families() []family {
	return []family{
		{"Choice", choiceFunctions, choosesClaim}, {"Numbers", numberFunctions, passesClaim}, {"Strings", stringFunctions, fixesClaim},
		{"Searching", searchFunctions, fixesClaim}, {"Parts of dates", datePartFunctions, fixesClaim},
		{"Computed dates and times", dateFunctions, fixesClaim}, {"The present", clockFunctions, fixesClaim}, {"JSON", jsonFunctions, fixesClaim},
	}
}

func choiceFunctions() map[string]function {
	return map[string]function{
		"coalesce": {1, many, (*Builder).coalesce},
		"elt":      {2, many, (*Builder).elt},
		"greatest": {2, many, extreme(1)},
		"if":       {3, 3, func(b *Builder, args []Expr) Expr { return b.Case(args[:1], args[1:]) }},
		"ifnull":   {2, 2, (*Builder).coalesce},
		"isnull":   {1, 1, func(b *Builder, args []Expr) Expr { return b.IsNull(args[0]) }},
		"least":    {2, many, extreme(-1)},
		"nullif":   {2, 2, (*Builder).nullIf},
	}
}

func numberFunctions() map[string]function {
	return map[string]function{
		"abs":       {1, 1, (*Builder).abs},
		"acos":      {1, 1, library("acos($1)", withinOne)},
		"asin":      {1, 1, library("asin($1)", withinOne)},
		"atan":      {1, 2, (*Builder).atan},
		"atan2":     {2, 2, (*Builder).atan},
		"bit_count": {1, 1, (*Builder).bitCount},
		"ceil":      {1, 1, whole(up)},
		"ceiling":   {1, 1, whole(up)},
		"cos":       {1, 1, library("cos($1)", nil)},
		"cot":       {1, 1, library("1 / tan($1)", nil)},
		"degrees":   {1, 1, scaled(180 / math.Pi)},
		"exp":       {1, 1, library("exp($1)", nil)},
		"floor":     {1, 1, whole(down)},
		"format":    {2, 2, (*Builder).format},
		"ln":        {1, 1, (*Builder).log},
		"log":       {1, 2, (*Builder).log},
		"log10":     {1, 1, library("log10($1)", positive)},
		"log2":      {1, 1, (*Builder).log2},
		"pi":        {0, 0, (*Builder).pi},
		"pow":       {2, 2, library("pow($1, $2)", nil)},
		"power":     {2, 2, library("pow($1, $2)", nil)},
		"radians":   {1, 1, scaled(math.Pi / 180)},
		"round":     {1, 2, roundTo(halfAway)},
		"sign":      {1, 1, (*Builder).sign},
		"sin":       {1, 1, library("sin($1)", nil)},
		"sqrt":      {1, 1, (*Builder).sqrt},
		"tan":       {1, 1, library("tan($1)", nil)},
		"truncate":  {2, 2, roundTo(towardZero)},
	}
}

func stringFunctions() map[string]function {
	return map[string]function{
		"ascii":            {1, 1, (*Builder).ascii},
		"bit_length":       {1, 1, lengthIn(8)},
		"char_length":      {1, 1, (*Builder).charLength},
		"character_length": {1, 1, (*Builder).charLength},
		"concat":           {1, many, (*Builder).concat},
		"concat_ws":        {2, many, (*Builder).concatWS},
		"convert":          {2, 2, (*Builder).convertUsing},
		"crc32":            {1, 1, (*Builder).crc32},
		"hex":              {1, 1, (*Builder).hex},
		"insert":           {4, 4, (*Builder).insert},
		"lcase":            {1, 1, changeCase(unicode.ToLower)},
		"left":             {2, 2, (*Builder).left},
		"length":           {1, 1, lengthIn(1)},
		"lower":            {1, 1, changeCase(unicode.ToLower)},
		"lpad":             {3, 3, pad(true)},
		"ltrim":            {1, 1, trim("LEADING")},
		"md5":              {1, 1, digest(md5.New)},
		"mid":              {3, 3, (*Builder).substring},
		"octet_length":     {1, 1, lengthIn(1)},
		"ord":              {1, 1, (*Builder).ord},
		"repeat":           {2, 2, (*Builder).repeat},
		"replace":          {3, 3, (*Builder).replace},
		"reverse":          {1, 1, (*Builder).reverse},
		"right":            {2, 2, (*Builder).right},
		"rpad":             {3, 3, pad(false)},
		"rtrim":            {1, 1, trim("TRAILING")},
		"sha":              {1, 1, digest(sha1.New)},
		"sha1":             {1, 1, digest(sha1.New)},
		"sha2":             {2, 2, (*Builder).sha2},
		"space":            {1, 1, (*Builder).space},
		"substr":           {2, 3, (*Builder).substring},
		"substring":        {2, 3, (*Builder).substring},
		"substring_index":  {3, 3, (*Builder).substringIndex},
		"trim":             {1, 3, trim("BOTH")},
		"ucase":            {1, 1, changeCase(unicode.ToUpper)},
		"unhex":            {1, 1, (*Builder).unhex},
		"upper":            {1, 1, changeCase(unicode.ToUpper)},
	}
}

func searchFunctions() map[string]function {
	return map[string]function{
		"field":          {2, many, (*Builder).field},
		"find_in_set":    {2, 2, (*Builder).findInSet},
		"instr":          {2, 2, reordered((*Builder).locate, 1, 0)},
		"locate":         {2, 3, (*Builder).locate},
		"position":       {2, 2, (*Builder).locate},
		"regexp_instr":   {2, 2, (*Builder).regexpInstr},
		"regexp_like":    {2, 3, (*Builder).regexpLike},
		"regexp_replace": {3, 3, (*Builder).regexpReplace},
		"regexp_substr":  {2, 2, (*Builder).regexpSubstr},
		"strcmp":         {2, 2, (*Builder).strcmp},
	}
}

func datePartFunctions() map[string]function {
	return map[string]function{
		"date":        {1, 1, func(b *Builder, args []Expr) Expr { return b.CastTemporal(args[0], schema.Date, 0) }},
		"day":         {1, 1, datePart(scalar.Day, 32)},
		"dayname":     {1, 1, (*Builder).dayName},
		"dayofmonth":  {1, 1, datePart(scalar.Day, 32)},
		"dayofweek":   {1, 1, calendarPart(func(t time.Time) int { return int(t.Weekday()) + 1 })},
		"dayofyear":   {1, 1, calendarPart(time.Time.YearDay)},
		"extract":     {2, 2, (*Builder).extract},
		"hour":        {1, 1, clockPart(scalar.Hour, 0)},
		"microsecond": {1, 1, clockPart(1, scalar.Second)},
		"minute":      {1, 1, clockPart(scalar.Minute, 60)},
		"month":       {1, 1, datePart(packedMonth, 13)},
		"monthname":   {1, 1, (*Builder).monthName},
		"quarter":     {1, 1, (*Builder).quarter},
		"second":      {1, 1, clockPart(scalar.Second, 60)},
		"time":        {1, 1, func(b *Builder, args []Expr) Expr { return b.clock(args[0]) }},
		"week":        {1, 2, week(datetime.Date.Week, func(b *Builder) int { return b.DefaultWeekFormat })},
		"weekday":     {1, 1, calendarPart(func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 })},
		"weekofyear":  {1, 1, week(datetime.Date.Week, func(*Builder) int { return 3 })},
		"year":        {1, 1, (*Builder).year},
		"yearweek":    {1, 2, week(datetime.Date.YearWeek, func(*Builder) int { return 0 })},
	}
}

func dateFunctions() map[string]function {
	return map[string]function{
		"adddate":           {3, 3, dateAdd(1)},
		"addtime":           {2, 2, addTime(1)},
		"convert_tz":        {3, 3, (*Builder).convertTZ},
		"date literal":      {1, 1, literal(schema.Date)},
		"date_add":          {3, 3, dateAdd(1)},
		"date_format":       {2, 2, (*Builder).dateFormat},
		"date_sub":          {3, 3, dateAdd(-1)},
		"datediff":          {2, 2, (*Builder).dateDiff},
		"from_days":         {1, 1, (*Builder).fromDays},
		"from_unixtime":     {1, 2, (*Builder).fromUnixTime},
		"last_day":          {1, 1, (*Builder).lastDay},
		"makedate":          {2, 2, (*Builder).makeDate},
		"maketime":          {3, 3, (*Builder).makeTime},
		"period_add":        {2, 2, period(true)},
		"period_diff":       {2, 2, period(false)},
		"sec_to_time":       {1, 1, (*Builder).secToTime},
		"str_to_date":       {2, 2, (*Builder).strToDate},
		"subdate":           {3, 3, dateAdd(-1)},
		"subtime":           {2, 2, addTime(-1)},
		"time literal":      {1, 1, literal(schema.Time)},
		"time_format":       {2, 2, (*Builder).timeFormat},
		"time_to_sec":       {1, 1, (*Builder).timeToSec},
		"timediff":          {2, 2, (*Builder).timeDiff},
		"timestamp":         {1, 2, (*Builder).timestamp},
		"timestamp literal": {1, 1, literal(schema.DateTime)},
		"timestampadd":      {3, 3, reordered(dateAdd(1), 2, 1, 0)},
		"timestampdiff":     {3, 3, (*Builder).timestampDiff},
		"to_days":           {1, 1, calendarPart(dayNumber)},
		"to_seconds":        {1, 1, (*Builder).toSeconds},
		"unix_timestamp":    {0, 1, (*Builder).unixTimestamp},
	}
}

func clockFunctions() map[string]function {
	return map[string]function{
		"curdate":           {0, 0, now(schema.Date, false)},
		"current_date":      {0, 0, now(schema.Date, false)},
		"current_time":      {0, 1, now(schema.Time, false)},
		"current_timestamp": {0, 1, now(schema.DateTime, false)},
		"curtime":           {0, 1, now(schema.Time, false)},
		"localtime":         {0, 1, now(schema.DateTime, false)},
		"localtimestamp":    {0, 1, now(schema.DateTime, false)},
		"now":               {0, 1, now(schema.DateTime, false)},
		"utc_date":          {0, 0, now(schema.Date, true)},
		"utc_time":          {0, 1, now(schema.Time, true)},
		"utc_timestamp":     {0, 1, now(schema.DateTime, true)},
	}
}

func jsonFunctions() map[string]function {
	return map[string]function{
		"json_array":         {1, many, (*Builder).jsonArray},
		"json_contains":      {2, 3, (*Builder).jsonContains},
		"json_contains_path": {3, many, (*Builder).jsonContainsPath},
		"json_extract":       {2, many, (*Builder).jsonExtract},
		"json_keys":          {1, 2, (*Builder).jsonKeys},
		"json_length":        {1, 2, (*Builder).jsonLength},
		"json_object":        {2, many, (*Builder).jsonObject},
		"json_quote":         {1, 1, (*Builder).jsonQuote},
		"json_type":          {1, 1, (*Builder).jsonType},
		"json_unquote":       {1, 1, (*Builder).jsonUnquote},
		"json_valid":         {1, 1, (*Builder).jsonValid},
		"json_value":         {2, 2, (*Builder).jsonScalar},
	}
}

// reordered is a function that takes the arguments of another in a different order.
func reordered(build builder, order ...int) builder {
	return func(b *Builder, args []Expr) Expr {
		moved := make([]Expr, len(order))
		for i, from := range order {
			moved[i] = args[from]
		}
		return build(b, moved)
	}
}
