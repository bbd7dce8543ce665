package shorthand

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type serviceKeys struct {
	Port       int32               `json:"port"`
	TargetPort *intstr.IntOrString `json:"targetPort"`
	Protocol   corev1.Protocol     `json:"protocol"`
	Type       corev1.ServiceType  `json:"type"`
	Headless   bool                `json:"headless"`
	Selector   map[string]string   `json:"selector"`
}

func buildService(keys serviceKeys, place Place) *corev1.Service {
	spec := corev1.ServiceSpec{Type: cmp.Or(keys.Type, corev1.ServiceTypeClusterIP), Selector: keys.Selector}
	if len(spec.Selector) == 0 {
		spec.Selector = place.ownerSelector()
	}
	if keys.Headless {
		spec.ClusterIP = corev1.ClusterIPNone
	}
	if keys.Port != 0 {
		spec.Ports = []corev1.ServicePort{{
			Port: keys.Port, TargetPort: *cmp.Or(keys.TargetPort, new(intstr.FromInt32(keys.Port))), Protocol: cmp.Or(keys.Protocol, corev1.ProtocolTCP),
		}}
	}
	return &corev1.Service{Spec: spec}
}

type ingressKeys struct {
	Host        string                `json:"host"`
	ServiceName string                `json:"serviceName"`
	ServicePort intstr.IntOrString    `json:"servicePort"`
	Path        string                `json:"path"`
	PathType    networkingv1.PathType `json:"pathType"`
	ClassName   string                `json:"className"`
	TLSSecret   string                `json:"tlsSecret"`
}

func buildIngress(keys ingressKeys, place Place) *networkingv1.Ingress {
	port := networkingv1.ServiceBackendPort{Name: keys.ServicePort.StrVal}
	if port.Name == "" {
		port.Number = cmp.Or(keys.ServicePort.IntVal, 80)
	}
	path := networkingv1.HTTPIngressPath{
		Path: cmp.Or(keys.Path, "/"), PathType: new(cmp.Or(keys.PathType, networkingv1.PathTypePrefix)),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: cmp.Or(keys.ServiceName, place.Owner+serviceSuffix), Port: port}},
	}
	rule := networkingv1.IngressRule{Host: keys.Host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	spec := networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}}
	if keys.ClassName != "" {
		spec.IngressClassName = &keys.ClassName
	}
	if keys.TLSSecret != "" {
		spec.TLS = []networkingv1.IngressTLS{{SecretName: keys.TLSSecret}}
		if keys.Host != "" {
			spec.TLS[0].Hosts = []string{keys.Host}
		}
	}
	return &networkingv1.Ingress{Spec: spec}
}
