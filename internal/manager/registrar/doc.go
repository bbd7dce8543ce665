// Package registrar keeps the API server able to call the webhooks.
//
// In auto mode the leader keeps a certificate in a Secret, for the hosts that the
// installed webhook configurations name, and copies its trust bundle into them. Every
// replica serves that one certificate from its watch of the Secret. In manual mode each
// serves the files in serverCertDir as they change, and trust is the administrator's.
//
// In both modes the leader adds or removes the authorizer's entries. It never creates a
// webhook configuration: without any, the controllers run and nothing calls the webhooks.
//
// The files are followed by controller-runtime's certwatcher. Neither that nor the API server's
// dynamiccertificates can follow a Secret, so auto mode has an informer of its own.
package registrar
