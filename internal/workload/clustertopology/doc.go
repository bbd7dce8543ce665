// Package clustertopology writes the ClusterTopology from the configuration.
//
// At start-up the object is made to match, or deleted if topology is off. After
// that an administrator's edit stands, and a deleted object is recreated.
package clustertopology
