package connector

// Cache remembers work done per schema, topic or other key that records
// repeat. It is bounded, because records choose the keys: when full it starts
// again empty. The zero Cache is ready; it is for one goroutine at a time.
type Cache[K comparable, V any] struct {
	entries map[K]V
}

const cacheEntries = 1000

// Get returns the value stored for key, and whether there is one.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	value, ok := c.entries[key]
	return value, ok
}

// Put stores value. A key that came from a record must be cloned first.
func (c *Cache[K, V]) Put(key K, value V) {
	if c.entries == nil || len(c.entries) >= cacheEntries {
		c.entries = make(map[K]V)
	}
	c.entries[key] = value
}

// Derive returns the value stored for key, or stores what derive makes of it.
func (c *Cache[K, V]) Derive(key K, derive func(K) (V, error)) (V, error) {
	if value, ok := c.entries[key]; ok {
		return value, nil
	}
	value, err := derive(key)
	if err == nil {
		c.Put(key, value)
	}
	return value, err
}
