package field

// Members yields the keys and values of an object, as they are written, or nil and the items of an array. Other values have none.
func (v Value) Members(yield func(key, value Value) bool) {
	start := skipSpace(v, 0)
	if start == len(v) || v[start] != '{' && v[start] != '[' {
		return
	}
	for i := skipSpace(v, start+1); i < len(v) && v[i] != '}' && v[i] != ']'; {
		var key Value
		if v[start] == '{' {
			end := skipString(v, i)
			key, i = v[i:end], skipSpace(v, skipSpace(v, end)+1)
		}
		end := skipValue(v, i)
		if !yield(key, v[i:end]) {
			return
		}
		if i = skipSpace(v, end); v[i] == ',' {
			i = skipSpace(v, i+1)
		}
	}
}

// IsNull is also true of a field that is missing.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }
